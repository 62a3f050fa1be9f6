"""What the manual shows can be pasted."""

import ast
import asyncio
import itertools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from openclaw import Host
from openclaw.cli import Shell

ROOT = Path(__file__).parents[2]
PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/**/*.md"),
    *ROOT.glob("*/README.md"),
    *ROOT.glob("*/*/README.md"),
]
TEXTS = {
    page: page.read_text(encoding="utf-8")
    for page in sorted(set(PAGES))
    if "/." not in f"/{page.relative_to(ROOT)}"
}
# Their examples are files that belong together, and have tests of their own.
GUIDES = ("plugins.md", "writing-a-plugin.md", "writing-a-channel.md", "testing.md")
INSTALL = """
import pytest

@pytest.fixture(autouse=True)
def shown(claw):
    for name, text in {!r}.items():
        (claw.paths.plugins / name).parent.mkdir(parents=True, exist_ok=True)
        (claw.paths.plugins / name).write_text(text, encoding="utf-8")
"""


def blocks(language, skip=()):
    return [
        pytest.param(code, text, id=f"{page.relative_to(ROOT)}-{number}")
        for page, text in TEXTS.items()
        if page.name not in skip
        for number, code in enumerate(re.findall(rf"(?ms)^```{language}\n(.*?)^```", text))
    ]


@pytest.mark.parametrize(
    ("code", "page"), [each for each in blocks("yaml") if "---" not in each.values[0]]
)
def test_a_config_example_is_valid(claw, code, page):
    claw.paths.create()
    claw.paths.config.write_text(code, encoding="utf-8")
    names = re.findall(r"\$\{(\w+)\}", code)
    secrets = {name: "ab" * 32 if "PIN" in name else "123456:a-long-enough-token" for name in names}
    host = Host(env=claw.env | secrets)

    host.load_config()

    assert not (host.config.error or host.config.warnings or host.plugins.failures)


def is_a_test(code):
    names = [getattr(node, "name", "") for node in ast.parse(code).body]
    return "@hookimpl" not in code and any(name.lower().startswith("test") for name in names)


PYTHON = blocks("python", skip=GUIDES)


async def run_python(claw, folder, *arguments):
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *arguments,
        cwd=folder,
        env=os.environ | claw.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    output, _ = await process.communicate()
    assert process.returncode == 0, output.decode()
    return output.decode()


@pytest.mark.parametrize(
    ("code", "page"), [each for each in PYTHON if not is_a_test(each.values[0])]
)
async def test_a_python_example_runs(claw, model, code, page, tmp_path):
    if "@hookimpl" in code:
        claw.add_plugin("example", code)
        host = await claw.start(model.config)
        assert [each.state for each in host.plugins if each.id == "example"] == ["enabled"]
        return
    assert "def main(" in code, "an example is a plugin, a test, or a program with a main()"
    (tmp_path / "example.py").write_text(code, encoding="utf-8")
    claw.configure(model.config)
    await claw.up()
    await run_python(claw, tmp_path, "-c", "import asyncio, example; asyncio.run(example.main())")


@pytest.mark.parametrize(
    "in_browser", [False, pytest.param(True, marks=pytest.mark.heavy("browser"))]
)
async def test_the_examples_that_are_tests_pass(claw, tmp_path, in_browser):
    folders = []
    for example in PYTHON:
        code, page = example.values
        if not is_a_test(code) or in_browser != bool(re.search(r"def test.*\bweb\b", code)):
            continue
        folders.append(folder := re.sub(r"\W", "_", example.id))
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "test_example.py").write_text(code, encoding="utf-8")
        # A test finds the plugin and the scripts that its page has shown.
        files = dict(re.findall(r"(?ms)^```js\n// (\S+)\n(.*?)^```", page))
        for number, other in enumerate(re.findall(r"(?ms)^```python\n(.*?)^```", page)):
            files |= {f"example{number}.py": other} if "@hookimpl" in other else {}
        (tmp_path / folder / "conftest.py").write_text(INSTALL.format(files), encoding="utf-8")
    options = ["-v", "--asyncio-mode=auto", "--import-mode=importlib", "--basetemp=scratch"]

    output = await run_python(claw, tmp_path, "-m", "pytest", *options, *folders)

    assert folders and all(f"{folder}/test_example.py::" in output for folder in folders)


def commands_in(text):
    shown = re.findall(
        r"(?m)^(?:\$ )?(?:\w+=\S+ )*(?:\.venv/bin/)?claw (.*)",
        "\n".join(re.findall(r"(?ms)^```(?:sh|console)\n(.*?)^```", text)),
    )
    return [
        *(shlex.split(line.rstrip("\\"), comments=True) for line in shown),
        *(each.split() for each in re.findall(r"`claw ([^`]+)`", text)),
    ]


def test_every_command_and_option_exists(claw, monkeypatch):
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(claw.paths.state))
    root, wrong = click.Context(Shell("claw")), []
    for page, text in TEXTS.items():
        for words in commands_in(text):
            context, rest, options = root, list(words), {"--help", "--version"}
            while (
                isinstance(group := context.command, click.Group)
                and rest
                and re.fullmatch(r"[a-z][a-z-]+", rest[0])
            ):
                if rest[0] not in group.list_commands(context):
                    wrong.append((page.name, words))
                    break
                context = click.Context(group.get_command(context, rest.pop(0)), context)
                options |= {
                    each for p in context.command.params for each in (*p.opts, *p.secondary_opts)
                }
            is_whole = not isinstance(context.command, click.Group)
            used = re.findall(
                r"(?:^| \[?)(--[a-z][a-z-]*)",
                " ".join(itertools.takewhile(lambda word: word not in ("|", "&&", "--"), rest)),
            )
            if is_whole and set(used) - options:
                wrong.append((page.name, words))
    assert not wrong


def anchors(text):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", text))
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere():
    broken, linked = [], set()
    for page, text in TEXTS.items():
        prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", text)
        for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
            path, _, anchor = target.partition("#")
            linked.add(file := (page.parent / path).resolve() if path else page)
            if not file.exists() or (anchor and anchor not in anchors(TEXTS.get(file, ""))):
                broken.append(f"{page.relative_to(ROOT)}: {target}")
    assert not broken
    assert not [page for page in ROOT.glob("docs/**/*.md") if page not in linked]
