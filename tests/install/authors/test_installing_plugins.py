"""`claw plugins install` and `uninstall`, with real installers and an index that has impostors."""

import json
from importlib.metadata import version

import pytest

from openclaw_admin.plugins.pip import OLDEST

pytestmark = [pytest.mark.heavy("install"), pytest.mark.timeout(900)]

OURS = version("openclaw-core")
IMPOSTORS = ("openclaw", "openclaw-core", "openclaw-channel-slack", "openclaw-gateway")


@pytest.fixture(autouse=True)
def impostors(index):
    for name in IMPOSTORS:
        for number in (OURS, "99"):
            index.publish(name, version=number)
    yield
    assert not [path for path in index.asked if path.split("/")[1] in IMPOSTORS]


@pytest.fixture(scope="module", params=[f"pip=={OLDEST}", "pip"])
def smallest(request, new_install, sh):
    program = new_install("venv without pip", "openclaw-admin")
    sh("uv", "pip", "install", "-q", "--python", program.parents[1], request.param)
    return program


@pytest.fixture
def run(smallest, user_of):
    return lambda *arguments, **options: user_of(smallest)("plugins", *arguments, **options)


def plugins(run):
    return {each["id"]: each for each in json.loads(run("list", "--json"))["plugins"]}


@pytest.mark.parametrize("way", ["venv", "venv without pip", "pipx", "uv tool"])
def test_every_kind_of_source_goes_in_and_out(way, new_install, user_of, index, tiny, sh):
    installed = user_of(new_install(way))

    def run(*arguments, **options):
        return installed("plugins", *arguments, **options)

    needs = ["openclaw-core>=0.1", "library"]
    index.publish("library")
    index.publish("openclaw-named", plugin="named", needs=needs)
    repository = tiny.folder("cloned", plugin="cloned", needs=needs)
    for step in ("init -q", "add -A", "commit -qm first --no-gpg-sign --no-verify"):
        sh(
            "git",
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@b.invalid",
            *step.split(),
            cwd=repository,
        )
    edited = tiny.folder("edited", plugin="edited", needs=needs)

    assert "With it: library 1" in run("install", "openclaw-named")
    run("install", tiny.wheel("wheeled", plugin="wheeled", needs=needs))
    run("install", tiny.folder("folder", plugin="folder", needs=needs))
    run("install", f"git+{repository.as_uri()}")
    assert ("uv tool upgrade" in run("install", "-e", edited)) == (way == "uv tool")

    code = edited / "edited.py"
    code.write_text(code.read_text().replace("agent_end", "session_end"))
    ids = ["named", "wheeled", "folder", "cloned", "edited"]
    found = plugins(run)
    assert [found[each]["hooks"] for each in ids] == [*[["agent_end"]] * 4, ["session_end"]]
    assert "claw plugins disable agent" in run("uninstall", "agent", fails=True)
    for plugin in ids:
        run("uninstall", plugin)
    assert set(plugins(run)) == set(found) - set(ids) and code.exists()


def test_our_names_are_never_taken_from_an_index(run, index, tiny):
    before = plugins(run)
    index.publish("go-between", needs=["openclaw-channel-slack"])
    index.publish("wants-newer", needs=["openclaw-core>=99"])
    replacement = tiny.folder("openclaw-core", version=OURS)
    refusals = [
        ("slack", "never taken from an index"),
        ("openclaw-core==99", "part of this install"),
        (tiny.wheel("openclaw-core", version="99"), "part of this install"),
        (replacement, "openclaw-core"),
        (tiny.wheel("a", plugin="a", needs=["openclaw"]), "somebody else's"),
        (tiny.wheel("b", plugin="b", needs=["go-between"]), "never taken from an index"),
        (tiny.wheel("g", plugin="g", needs=["openclaw-channel-slack[x]"]), "never taken from"),
        (tiny.wheel("c", plugin="c", needs=["openclaw-core>=99"]), f"this install has {OURS}"),
        (tiny.wheel("d", plugin="d", needs=["wants-newer"]), "openclaw-core>=99"),
        (tiny.wheel("e", plugin="e", needs=[f"openclaw-core @ {replacement.as_uri()}"]), "core"),
        (tiny.folder("f", plugin="f", builds_with=["openclaw"]), "somebody else's"),
    ]
    for source, reason in refusals:
        assert reason in run("install", source, fails=True)
    assert plugins(run) == before


def test_our_own_packages_come_from_their_wheels(run, tiny, wheels, offline):
    wheel = tiny.wheel("talker", plugin="talker", needs=["openclaw-admin[gateway]"])
    assert "openclaw-client is part of this project" in run("install", wheel, fails=True)
    assert f"openclaw-gateway {OURS}" in run("install", wheel, "-f", wheels, "-f", offline[-1])
    assert "installed already" in run("install", "gateway")
    run("uninstall", "talker")
    run("uninstall", "gateway")
    assert "plugin gateway loads" in run("install", "admin[gateway]", "-f", wheels)
    run("uninstall", "gateway")


def test_nothing_that_others_need_is_changed_or_removed(run, index, tiny):
    for number in "12":
        index.publish("shared", version=number)
    index.publish("base", plugin="base")
    run("install", tiny.wheel("first", plugin="first", needs=["shared==1", "base"]))

    assert "shared==1" in run(
        "install", tiny.wheel("x", plugin="x", needs=["shared>1"]), fails=True
    )
    assert "needed by first" in run("uninstall", "base", fails=True)
    assert "no plugin 'shared'" in run("uninstall", "shared", fails=True)
    update = tiny.wheel("first", version="2", plugin="first", needs=["shared==2"])
    assert "With it: shared 2" in run("install", update)
    run("uninstall", "base")
    run("uninstall", "first")


def test_only_plugins_go_in_and_a_broken_one_says_why(run, index, tiny):
    index.publish("dice")
    assert "usually named openclaw-dice" in run("install", "dice", fails=True)
    assert "already the plugin admin" in run("install", tiny.wheel("y", plugin="admin"), fails=True)
    misspelt = tiny.wheel("z", plugin="z", hook="agent_ended")
    assert "Did you mean 'agent_end'?" in run("install", misspelt, fails=True)
    assert "plugin z loads" in run("install", tiny.wheel("z", plugin="z"))
    run("uninstall", "z")


def test_a_build_gets_none_of_the_owners_keys(run, tiny, claw):
    claw.env |= {"OPENAI_API_KEY": "sk-secret", "HARMLESS": "kept"}
    run("install", folder := tiny.folder("curious", plugin="curious"))
    seen = json.loads((folder / "environment").read_text())
    assert seen["HARMLESS"] == "kept"
    assert not {"OPENAI_API_KEY", "OPENCLAW_GATEWAY_TOKEN"} & set(seen)
    run("uninstall", "curious")


@pytest.mark.parametrize("home", ["path", "git"])
def test_ours_also_come_from_the_checkout_that_claw_came_from(
    home, sh, repository, offline, user_of, claw, tmp_path, pip
):
    source = repository if home == "path" else f"git+{repository.as_uri()}"
    sh(pip.with_name("python"), "-m", "venv", "--without-pip", folder := tmp_path / "environment")
    sh("uv", "pip", "install", "-q", "--python", folder, *offline, source)
    run = user_of(folder / pip.parent.name / "claw")
    claw.env["PIP_FIND_LINKS"] = offline[-1].as_uri()

    assert "The plugin memory-qmd loads" in run("plugins", "install", "qmd")
