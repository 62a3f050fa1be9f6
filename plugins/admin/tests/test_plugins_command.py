import pytest

FAILS_TO_START = """
from openclaw import Service, ServiceKey, hookimpl

@hookimpl
def register_services():
    return [Service(ServiceKey("flaky"), lambda host: 1 / 0)]
"""


async def states(claw):
    listing = (await claw.run("plugins", "list", "--json")).json()
    return listing["live"], {each["id"]: each for each in listing["plugins"]}


async def test_each_plugin_is_listed_with_its_source_and_reason(claw, write):
    claw.add_plugin("broken", r"raise ValueError('\x1b[2J wiped')")
    write()
    live, plugins = await states(claw)

    assert not live
    assert plugins["admin"]["source"].startswith("openclaw-admin ")
    assert plugins["door"]["source"] == str(claw.paths.plugins / "door.py")
    assert (plugins["door"]["state"], plugins["door"]["hooks"]) == ("enabled", ["register_config"])
    assert plugins["gateway"]["reason"] == "not listed in plugins.allow"
    text = (await claw.run("plugins", "list")).stdout
    assert f"failed    {claw.paths.plugins / 'broken.py'}: ValueError: \\u001b[2J wiped" in text


async def test_a_running_gateway_is_asked(claw):
    claw.add_plugin("flaky", FAILS_TO_START)
    host = await claw.start()
    live, plugins = await states(claw)
    assert live and "ZeroDivisionError" in plugins["flaky"]["reason"]

    await host.stop()
    live, plugins = await states(claw)
    assert not live and plugins["flaky"]["state"] == "enabled"


@pytest.mark.no_fork
async def test_it_works_without_the_gateway_package_and_with_an_invalid_config(claw, write):
    hide = "import sys\nsys.modules.update(openclaw_client=None, openclaw_gateway=None)"
    claw.add_plugin("uninstall", hide)
    write("door: {port: many}")
    result = await claw.run("plugins", "list")
    assert result.code == 0 and "door.port" in result.stderr
    assert "a new gateway would load" in result.stdout
