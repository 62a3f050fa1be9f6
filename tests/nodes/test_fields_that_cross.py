"""A new field must either cross between a gateway and a node, or be listed here with a reason."""

from openclaw import Caller, Inbound, Outcome, SessionInfo
from openclaw_node_host.agent_commands import to_inbound
from openclaw_nodes.api import Errand, NodeInfo, RemoteMessage, RunResult
from openclaw_nodes.hub.screening import screened_result
from openclaw_nodes.records import REPORTED_FIELDS, Placement
from openclaw_nodes.wire import to_remote_message

OWNER = Caller(user_id="owner", is_owner=True, source_channel="cli")

MESSAGE_CROSSES = {
    "text": "hello",
    "context": "from a phone",
    "from_system": True,
    "is_unattended": True,
    "model": "some/model",
    "thinking": "high",
    "timeout_seconds": 7,
}
MESSAGE_STAYS = {
    "id": "travels as Errand.run_id",
    "caller": "travels as Errand.caller, as the node is to see them",
    "agent_id": "travels as Errand.agent_id",
    "attachments": "travel as RemoteMessage.files, through the gateway's store",
    "session_key": "the node knows the conversation by Errand.conversation",
    "id_family": "the gateway finds duplicates and keeps the receipt",
    "target_node_id": "it has been used to choose the node",
    "reply_to": "a message that has one runs on the gateway",
    "tools": "no client can set it, and only a client's message goes to a node",
}

OUTCOME_CROSSES = {
    "status": "error",
    "texts": ("one", "two"),
    "error": "over budget",
    "is_refused": True,
    "merged_into": "another",
    "session_id": "abc",
    "provider": "some",
    "model": "model",
    "usage": {"input": 3},
    "reply_to_id": "42",
}
OUTCOME_STAYS = {
    "run_id": "the gateway puts its own",
    "session_key": "the gateway puts its own",
    "started_at": "only the duration is believed",
    "ended_at": "only the duration is believed",
    "files": "paths on the node; its files travel as RunResult.files",
}

SESSION_CROSSES = {
    "session_id": "abc",
    "title": "A title",
    "options": {"label": "A label"},
    "started_at": 5,
    "provider": "some",
    "model": "model",
    "usage": {"input": 3},
    "context_tokens": 9,
}
SESSION_STAYS = {
    **dict.fromkeys(("key", "agent_id", "spawned_by"), "a name that holds only on the node"),
    **dict.fromkeys(
        ("user_id", "source_channel", "is_guest", "is_local_initiated", "is_claimed", "kind"),
        "a node does not say whose the conversation is",
    ),
    **dict.fromkeys(("target_node_id", "updated_at", "active_run_id"), "the gateway knows best"),
}


def assert_crossed(sent, received, crosses, stays):
    fields = type(sent).model_fields
    assert sorted(fields) == sorted([*crosses, *stays]), "send the new field, or list it here"
    for name in crosses:
        assert getattr(sent, name) != fields[name].get_default(call_default_factory=True), name
        assert getattr(received, name) == getattr(sent, name), name


def test_a_message_on_its_way_to_a_node():
    sent = Inbound(id="1", caller=OWNER, **MESSAGE_CROSSES)
    errand = Errand(task="run", conversation="0" * 32, message=to_remote_message(sent, ()))
    arrived = Errand.model_validate_json(errand.model_dump_json(exclude_unset=True)).message
    assert_crossed(sent, to_inbound(arrived, "1", OWNER, "key", ()), MESSAGE_CROSSES, MESSAGE_STAYS)
    assert RemoteMessage.model_fields.keys() == {*MESSAGE_CROSSES, "files"}


def test_an_outcome_on_its_way_back():
    sent = Outcome(run_id="1", session_key="key", **OUTCOME_CROSSES)
    received = screened_result(NodeInfo(node_id="node"), RunResult(outcome=sent).to_json())
    assert_crossed(sent, received.outcome, OUTCOME_CROSSES, OUTCOME_STAYS)


def test_a_session_on_its_way_back():
    placement = Placement.new(OWNER, "agent:main:notes", now=1)
    sent = placement.session.replace(**SESSION_CROSSES)
    received = placement.as_reported(SessionInfo.model_validate(sent.to_json()), now=2).session
    assert_crossed(sent, received, SESSION_CROSSES, SESSION_STAYS)
    assert SESSION_CROSSES.keys() == REPORTED_FIELDS
