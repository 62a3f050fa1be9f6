"""`claw import` and then `claw doctor`, on the example configs in upstream's docs."""

import json
import os
import re
import textwrap
from unittest.mock import patch

import json5
import pytest
from click.testing import CliRunner

from openclaw.cli import Shell
from openclaw_testkit import Scratch

# All of the docs, over a thousand examples, take several minutes: set this variable to `.`.
PAGES = os.environ.get(
    "CLAW_TEST_EXAMPLES",
    r"^gateway/(configuration|config-(agents|channels|tools)/)|^concepts/(models|multi-agent)"
    r"|^providers/(google|moonshot|minimax|xai|zai)|^channels/(telegram|slack|discord|whatsapp)\.",
)
BLOCK = re.compile(r"^ *```json5[^\n]*\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
SECTIONS = {"agents", "auth", "bindings", "channels", "commands", "cron", "gateway", "mcp"}
SECTIONS |= {"memory", "messages", "models", "plugins", "session", "skills", "tools"}
# What a reader of the docs has in their shell, beside the variables that an example names.
KEYS = """ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY OPENROUTER_API_KEY MOONSHOT_API_KEY
    BRAVE_API_KEY""".split()  # noqa: SIM905
TOKENS = {"telegram": ["BOT"], "discord": ["BOT"], "slack": ["BOT", "APP"]}
# What the doctor rightly says of an example under upstream too.
THE_EXAMPLES_OWN = re.compile(
    # It is a fragment, and the rest is left to the reader.
    r"names no owner|account that is not set up|names the unknown agent|no channel account"
    r"|embedder has no key|'searxng' is not set up"
    r"|names '(message|group:messaging|group:mcp)', which"
    # It names a folder, a program or a server that this machine lacks.
    r"|is not a folder|not searched: .* No such file|needs the program|is down: "
    r"|Honcho at .* failed"
    # It is meant to be open, or its password is a placeholder.
    r"|answers anyone's direct messages|password is short"
)
# An import stops for a proxy, for a placeholder such as `<AGENT_ID>`, or for half of a guard.
STOPS = re.compile(r"set HTTPS_PROXY|an agent id has|trusted-proxy needs trustedProxies")


def examples(docs):
    """Yield the place and the text of each block that is a config, and not a sketch of one."""
    for page in sorted(docs.rglob("*.md")):
        name, content = page.relative_to(docs).as_posix(), page.read_text(encoding="utf-8")
        for block in BLOCK.finditer(content) if re.search(PAGES, name) else ():
            text = textwrap.dedent(block[1])
            try:
                config = json5.loads(text)
            except ValueError:
                continue
            if isinstance(config, dict) and SECTIONS & config.keys() and "$include" not in text:
                yield f"{name}:{content.count(chr(10), 0, block.start()) + 1}", text


def shell_for(text):
    names = [*KEYS, *re.findall(r'(?:\$\{|\b(?:id|apiKey)"?: ")([A-Z][A-Z0-9_]+)', text)]
    for channel, kinds in TOKENS.items():
        names += [f"{channel.upper()}_{kind}_TOKEN" for kind in kinds if channel in text]
    # With no PATH, the doctor starts none of the programs that examples name.
    return {name: f"123456:a-value-of-{name.lower()}" for name in names} | {"PATH": ""}


def troubles(folder, text):
    claw = Scratch(folder)
    claw.paths.create()
    text = re.sub(r'(botToken: ")(?!xoxb|\$)[^"]*', r"\g<1>123456:for-a-placeholder", text)
    (claw.paths.state / "openclaw.json").write_text(text, encoding="utf-8")
    env, profiles = claw.env | shell_for(text), {}
    del env["OLLAMA_HOST"]
    for provider, names in json5.loads(text).get("auth", {}).get("order", {}).items():
        env.pop(f"{provider.upper()}_API_KEY", None)
        profiles |= {n: {"type": "api_key", "provider": provider, "key": f"key-{n}"} for n in names}
    store = claw.paths.state / "agents/main/agent/auth-profiles.json"
    store.parent.mkdir(parents=True)
    store.write_text(json.dumps({"profiles": profiles}))
    with patch.dict(os.environ, env, clear=True):
        imported = CliRunner().invoke(Shell(), ["import", "--yes", "--json"])
        if imported.exit_code:
            cause = f"{imported.output}{imported.exception!r}"
            return [] if STOPS.search(cause) else [f"stopped: {cause}"]
        doctor = CliRunner().invoke(Shell(), ["doctor", "--json"])
    plan = json.loads(imported.stdout)["items"]
    explained = " ".join(item["detail"] for item in plan if item["kind"] == "model")

    def is_explained(finding):
        refs = re.findall(r"[\w.-]+/[\w./:@-]*\w", finding["message"])
        refs += ["none is chosen"] * ("No model is set up" in finding["message"])
        return finding["check"] == "models" and any(ref in explained for ref in refs)

    return [
        f"{each['level']} {each['check']}: {each['message']}"
        for each in json.loads(doctor.stdout)["findings"]
        if each["level"] != "ok"
        and not (THE_EXAMPLES_OWN.search(each["message"]) or is_explained(each))
    ]


@pytest.mark.timeout(3000)
@pytest.mark.parametrize("release", ["up-2026.9.6"])
def test_the_doctor_is_content(release, installed, only_loopback, tmp_path):
    found = dict(examples(installed(release) / "openclaw" / "docs"))
    assert found

    faults = [
        f"{place}: {trouble}"
        for number, (place, text) in enumerate(found.items())
        for trouble in troubles(tmp_path / str(number), text)
    ]

    assert not faults, "\n".join([f"of {len(found)} examples:", *faults])
