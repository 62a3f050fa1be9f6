"""The Responses API, and the `openai` preset, which speaks it."""

import json
from pathlib import Path

import pytest

from openclaw import Endpoint, ModelError, ModelInfo, ModelRequest, RpcError, Text, UserMessage
from openclaw_testkit import Answer, Failure, Raw

HI = UserMessage(content=[Text(text="hi")])
LOOK = Answer("Looking.", thinking="Let me look.", calls=[("read", {"path": "."})])


@pytest.fixture
def preset(model):
    def config(name="gpt-6-astra", thinking="high", **entry):
        entry |= {"baseUrl": f"{model.url}/v1", "apiKey": "scripted-key"}
        defaults = {"model": f"openai/{name}", "thinkingDefault": thinking}
        return {"models": {"providers": {"openai": entry}}, "agents": {"defaults": defaults}}

    return config


@pytest.fixture
async def respond(claw, model):
    host = await claw.start({"plugins": {"allow": ["provider-openai"]}})

    async def respond(*messages, id="test", thinking="low", **fields):
        request = ModelRequest("", [HI, *messages], (), thinking)
        stream = host.registry.providers["openai-responses"].stream(
            Endpoint(f"{model.url}/v1"), ModelInfo(id, "mine", **fields), request
        )
        return [item async for item in stream][-1]

    return respond


def events(*each):
    return Raw([f"data: {json.dumps(event)}\n\n" for event in each])


async def converse(claw, config, *texts):
    host = await claw.start(config)
    client = await claw.connect()
    try:
        return [await client.ask(text) for text in texts]
    finally:
        await host.stop()


async def test_reasoning_is_carried_across_calls_and_restarts(claw, model, preset):
    model.add(LOOK, "Seen.")
    await converse(claw, preset(), "Look around.")
    await converse(claw, preset(), "And now?")
    first, second, third = (each.body for each in model.requests)
    assert (first["store"], first["reasoning"]) == (False, {"effort": "high", "summary": "auto"})
    assert first["include"] == ["reasoning.encrypted_content"]
    assert {tool["strict"] for tool in first["tools"]} == {False}
    kinds = [each["type"] for each in second["input"][2:]]
    assert kinds == ["reasoning", "message", "function_call", "function_call_output"]
    assert third["input"][:6] == second["input"]
    phases = [each["phase"] for each in third["input"] if each.get("role") == "assistant"]
    assert phases == ["commentary", "final_answer"]


async def test_a_conversation_that_release_0_1_had_over_chat_completions_goes_on(
    claw, model, preset
):
    """It has thinking, ids that are odd, long and repeated, calls that failed, and an error."""
    stored = Path(__file__).with_name("chat_completions_0_1.jsonl").read_text()
    folder = claw.paths.state / "agents/main/sessions"
    folder.mkdir(parents=True)
    (folder / f"{json.loads(stored.splitlines()[0])['id']}.jsonl").write_text(stored)
    config = preset("gpt-6-sol") | {"session": {"reset": {"mode": "off"}}}

    assert await converse(claw, config, "And now?") == ["ok"]

    (request,) = model.requests
    assert request.api == "openai-responses" and b"Let me look." not in request.raw
    calls, results = (
        [each for each in request.body["input"] if each.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    ids = [each["call_id"] for each in calls]
    assert len(set(ids)) == 3 and [each["call_id"] for each in results] == ids
    assert results[0]["output"] == "milk" and b"It says milk." in request.raw


async def test_a_proxy_with_only_chat_completions_keeps_working(claw, model, preset, caplog):
    del model.wires["/v1/responses"]
    assert await converse(claw, preset("gpt-6-sol"), "One.", "Two.") == ["ok", "ok"]
    assert caplog.text.count("models.providers.openai.api to openai-completions") == 1


async def test_a_proxy_that_refuses_in_its_own_way_is_explained(claw, model, preset):
    model.add(Failure(400, "messages: field required"))
    with pytest.raises(RpcError, match=r"field required.*api to openai-completions"):
        await converse(claw, preset(), "One.")


async def test_a_missing_model_does_not_pass_for_a_missing_api(claw, model, preset):
    model.add(*[Failure(404, "The model `gpt-4o` does not exist")] * 2)
    await claw.start(preset("gpt-4o"))
    client = await claw.connect()
    with pytest.raises(RpcError, match="gpt-4o has been retired; use gpt-6-sol"):
        await client.ask("One.")
    await client.ask("Two.")
    assert model.requests[-1].api == "openai-responses"


@pytest.mark.parametrize(
    ("name", "level", "effort"),
    [
        ("gpt-6-astra", "off", "low"),
        ("gpt-6.2-sol", "minimal", "low"),
        ("gpt-7", "max", "max"),
        ("gpt-6-sol", "off", "none"),
        ("gpt-5.4-mini", "max", "xhigh"),
        ("gpt-5.5-pro", "low", "medium"),
        ("gpt-5.2-chat-latest", "high", None),
        ("gpt-4.1", "high", None),
    ],
)
async def test_each_model_gets_an_effort_that_it_takes(respond, model, name, level, effort):
    await respond(id=name, thinking=level, params={"temperature": 0.2})
    body = model.requests[0].body
    assert body.get("reasoning", {}).get("effort") == effort
    assert ("temperature" in body) == (effort in (None, "none"))


async def test_params_may_have_the_names_of_chat_completions(respond, model):
    await respond(id="gpt-6-sol", params={"reasoning_effort": "high", "max_completion_tokens": 99})
    body = model.requests[0].body
    assert (body["reasoning"]["effort"], body["max_output_tokens"]) == ("high", 99)


async def test_reasoning_goes_only_to_its_model_and_only_while_it_is_taken(respond, model):
    model.add(Answer("said", thinking="private"))
    history = [await respond(), HI]
    await respond(*history, id="other")
    model.add(Failure(400, "The encrypted content for item rs_1 could not be verified."))
    await respond(*history)
    assert [each.messages[1].thinking for each in model.requests[1:]] == ["", "private", ""]


async def test_an_organisation_that_may_not_see_summaries_is_answered(respond, model):
    words = "Your organization must be verified to generate reasoning summaries."
    model.respond = lambda r: Failure(400, words) if "summary" in r.body["reasoning"] else "fine"
    assert (await respond(id="gpt-6-sol")).text == "fine"
    model.respond = lambda request: Failure(400, words)
    with pytest.raises(ModelError, match="verified"):
        await respond(id="gpt-6-sol")
    assert len(model.requests) == 4


def failed(**error):
    return {"type": "response.failed", "response": {"status": "failed", "error": error}}


@pytest.mark.parametrize(
    ("event", "kind"),
    [
        ({"type": "error", "code": "rate_limit_exceeded", "message": "why"}, "rate_limit"),
        ({"type": "error", "error": {"code": "insufficient_quota", "message": "why"}}, "billing"),
        (failed(code="context_length_exceeded", message="why"), "overflow"),
        (failed(code="invalid_image", message="why"), "invalid"),
        (failed(code="bio_policy", message="why"), "refusal"),
        (failed(message="Blocked.", misalignment={"detailed_explanation": "why"}), "refusal"),
    ],
)
async def test_an_error_in_the_stream_has_its_kind(respond, model, event, kind):
    model.add(events(event))
    with pytest.raises(ModelError, match="why") as caught:
        await respond()
    assert caught.value.kind == kind


async def test_a_server_that_does_not_stream_is_understood(respond, model):
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": [{"text": "hm"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "said"}]},
        {"type": "function_call", "call_id": "c", "name": "read", "arguments": '{"a": 1}'},
    ]
    whole = {"object": "response", "status": "completed", "output": output}
    model.add(Raw([json.dumps(whole)], "application/json"))
    thought, said, call = (await respond()).content
    assert (thought.thinking, thought.replay) == ("hm", None)
    assert (said.text, call.arguments) == ("said", {"a": 1})
