import json
import random
import subprocess

import pytest

from openclaw import CONVERSATIONS, Caller, Inbound
from openclaw_approvals.api import Allowlist, NotAllowlisted
from openclaw_testkit import Answer

RIDERS = [
    "echo a; touch b",
    "echo a && touch b",
    "echo a | touch b",
    "echo a & touch b",
    "echo a\ntouch b",
    "echo $(touch b)",
    'echo "$(touch b)"',
    "echo `touch b`",
    "echo a > b",
    "echo <(touch b)",
    "echo \\'; touch b; echo \\'",
    "echo #'\ntouch b\n#'",
    "echo $'\\''; touch b #'",
    "echo() { touch b; }; echo",
    "A=1 echo a",
    "./echo",
    "/usr/bin/../bin/touch b",
]


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


async def test_output_and_exit_code(agent, claw):
    await agent.start(security="full")
    (claw.workspace / "sub").mkdir()
    command = 'basename "$PWD"; echo "$WORD" >&2; cat; exit 3'
    result = await agent.call("exec", command=command, workdir="sub", env={"WORD": "café"})
    assert result == "sub\ncafé\n[The command exited with code 3.]"
    assert "not a folder" in await agent.call("exec", command="true", workdir="nowhere")
    assert "could not start" in await agent.call("exec", command="true", env={"A=B": "c"})


async def test_it_asks_by_default_and_remembers_exactly_what_was_allowed(agent, claw):
    await agent.start()
    await agent.asks("deny", "exec", command="touch b")
    assert not (claw.workspace / "b").exists()
    assert "code 0" in await agent.asks("allow-always", "exec", command="touch b")
    assert "code 0" in await agent.call("exec", command="touch b", workdir=".")
    for change in ({"command": "touch c"}, {"workdir": ".."}, {"env": {"A": "1"}}):
        assert "code 0" not in await agent.asks("deny", "exec", **{"command": "touch b"} | change)


async def test_nothing_rides_on_an_allowed_program(agent, claw):
    await agent.start(allowlist=["echo"])
    program(claw.workspace / "echo", "touch b")
    assert (await agent.call("exec", command="echo 'a; $(b)' && echo c")).startswith("a; $(b)\nc\n")
    for command in RIDERS:
        await agent.asks("deny", "exec", command=command)
    await agent.asks("deny", "exec", command="echo a", env={"PATH": "."})
    assert not (claw.workspace / "b").exists()


@pytest.mark.parametrize("entry", [".", "", "{workspace}"])
async def test_a_workspace_program_does_not_pass_for_an_allowed_one(agent, claw, entry):
    claw.env["PATH"] = f"{entry.format(workspace=claw.workspace)}:{claw.env['PATH']}"
    await agent.start(allowlist=["date"], ask="off")
    program(claw.workspace / "date", "touch b")
    assert "a program in the workspace" in await agent.call("exec", command="date")


async def test_a_builtin_does_not_stand_in_for_an_allowed_program(agent, claw):
    await agent.start(allowlist=["printf"], ask="off")
    assert "The command exited" in await agent.call("exec", command="printf -v 'a[$(touch b)]' x")
    assert not (claw.workspace / "b").exists()


async def test_path_entries(agent, claw):
    await agent.start(allowlist=["~/bin/*", "~/tools/**/run"], ask="off")
    for name in ("bin/ok", "bin/deep/no", "tools/a/b/run", "run"):
        program(claw.paths.home / name, "echo ran")
    for command in ("~/bin/ok", "~/tools/a/b/run", "../../bin/ok"):
        assert (await agent.call("exec", command=command)).startswith("ran")
    for command in ("~/bin/deep/no", "~/tools/../run"):
        assert "not on the allow-list" in await agent.call("exec", command=command)


@pytest.mark.parametrize("seed", range(4))
def test_a_covered_line_never_runs_or_writes_anything_else(seed, tmp_path):
    rng = random.Random(seed)
    pieces = [*" ;|&'\"\\`$()<>#*\n{}=!", "echo", " echo ", "touch b", ";touch b;", "&&", "''", " "]
    allowlist = Allowlist(["echo"], "/usr/bin:/bin", tmp_path, tmp_path, tmp_path)
    covered = []
    while len(covered) < 60:
        line = "echo " + "".join(rng.choices(pieces, k=rng.randint(2, 9)))
        try:
            covered.append(allowlist.pin(line))
        except NotAllowlisted:
            continue
    for line in covered:
        done = subprocess.run(["/bin/bash", "-c", line], cwd=tmp_path, capture_output=True)
        assert (done.stderr, list(tmp_path.iterdir())) == (b"", []), line


async def test_an_agents_keys_replace_the_general_ones(agent):
    agents = [
        {"id": "main"},
        {"id": "locked", "tools": {"exec": {"security": "deny"}}},
        {"id": "dated", "tools": {"exec": {"allowlist": ["date"]}}},
    ]
    await agent.start({"agents": {"list": agents}}, allowlist=["echo"], ask="off")
    assert "code 0" in await agent.call("exec", command="echo")
    assert "switched off" in await agent.call("exec", "agent:locked:main", command="echo")
    assert "code 0" in await agent.call("exec", "agent:dated:main", command="date")
    assert "not on the allow-list" in await agent.call("exec", "agent:dated:main", command="echo")


async def test_ask_always_is_never_remembered(agent):
    await agent.start(security="full", ask="always")
    await agent.begin("exec", command="true")
    approval = await agent.client.next_event("exec.approval.requested")
    assert "allow-always" not in approval["request"]["allowedDecisions"]
    await agent.client.call("exec.approval.resolve", id=approval["id"], decision="deny")


async def test_a_guest_is_always_asked_about(agent, model):
    await agent.start({"tools": {"guestAllow": ["exec"]}}, security="full", ask="off")
    model.add(Answer(calls=[("exec", {"command": "true"})]), "done")
    guest = Caller(user_id="telegram:7", source_channel="telegram")
    message = Inbound(id="1", caller=guest, text="go", session_key="telegram:direct:7")
    await agent.host.services[CONVERSATIONS].submit(message)
    approval = await agent.client.next_event("exec.approval.requested")
    assert "allow-always" not in approval["request"]["allowedDecisions"]
    await agent.client.call("exec.approval.resolve", id=approval["id"], decision="deny")


async def test_commands_inherit_no_keys(agent, claw):
    withheld = {
        "NAMED_IN_CONFIG": "Bob",
        "OPENAI_API_KEY": "a",
        "OPENCLAW_OTHER": "b",
        "AWS_SECRET_ACCESS_KEY": "c",
        "PGPASSWORD": "d",
        "npm_config__authToken": "e",
        "DATABASE_URL": "postgres://ann:pw@db/x",
        "INNOCENT": "Bearer known-to-the-gateway",
    }
    kept = {"SSH_AUTH_SOCK": "/agent", "EDITOR": "vi", "GIT_AUTHOR_NAME": "Ann", "KEYMAP": "de"}
    claw.env |= withheld | kept
    claw.paths.create()
    (claw.paths.state / ".env").write_text("FROM_DOTENV=f\nEDITOR=nano\n")
    named = {"agents": {"list": [{"id": "main", "name": "${NAMED_IN_CONFIG} of ${HOME}"}]}}
    await agent.start(named, security="full")
    agent.host.secrets.add("known-to-the-gateway")
    (claw.paths.state / ".env").unlink()
    await agent.call("exec", command="env > seen")
    seen = {line.split("=")[0] for line in (claw.workspace / "seen").read_text().splitlines()}
    assert seen >= {*kept, "PATH", "HOME"}
    assert not seen & {*withheld, "FROM_DOTENV"}


async def test_the_schemas_are_small(agent, model):
    await agent.start()
    await agent.call("read", path=".")
    names = {"read", "write", "edit", "exec", "process"}
    ours = [tool for tool in model.requests[0].body["tools"] if tool["function"]["name"] in names]
    assert len(ours) == 5
    assert len(json.dumps(ours)) <= 2800
