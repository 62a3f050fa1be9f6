import pytest

from openclaw_testkit import Failure


async def test_a_newcomer_is_walked_through_a_wrong_key_to_a_model(claw, model, stream, keys):
    model.api_keys = ["right-secret"]
    menu = await claw.run("setup")
    assert menu.code == 1 and "give --provider" in menu.stderr
    other = next(line for line in menu.stdout.splitlines() if "Another server" in line)
    answers = [other.split(".")[0], "nonsense", f"{model.url}/v1/", "wrong-secret", "right-secret"]
    done = await claw.run("setup", stdin="\n".join([*answers, "9", "2", ""]))
    assert done.code == 0, done.stderr
    assert "It answered: ok" in done.stdout and model.requests[0].tools
    assert "-secret" not in done.stdout + done.stderr + claw.paths.config.read_text()

    host = await claw.start()
    assert host.config.value("agents.defaults.model") == "local/other"
    await stream(host)
    assert keys(model) == ["right-secret"] * 2


async def test_a_running_ollama_is_offered_first(claw, model):
    claw.env["OLLAMA_HOST"] = model.url
    done = await claw.run("setup", stdin="\n\n")
    assert done.code == 0, done.stderr
    assert model.requests[0].api == "ollama"
    config = (await claw.start()).config
    assert (config.value("agents.defaults.model"), config.value("models")) == ("ollama/test", None)


async def test_nothing_is_saved_unless_the_model_answers(claw, model):
    model.add(Failure(404, "no such \x1b[2Jmodel"))
    options = ["--base-url", f"{model.url}/v1", "--model", "gone", "--key-stdin"]
    done = await claw.run("setup", *options, stdin="some-secret")
    assert done.code == 1 and "no such" in done.stderr and "\x1b" not in done.stderr
    assert not claw.paths.config.exists() and not (claw.paths.state / "agents").exists()


async def test_a_key_may_stay_a_variable_and_the_rest_of_the_config_stays(claw, model, keys):
    claw.env["MY_KEY"] = "variable-secret"
    claw.paths.create()
    claw.paths.config.write_text(
        "# mine\nagents:\n  defaults:\n    model:\n      primary: a/b\n      fallbacks: [c/d]\n"
    )
    options = ["--provider", "my.box", "--base-url", model.url, "--api", "anthropic-messages"]
    done = await claw.run("setup", *options, "--key-env", "MY_KEY")
    assert done.code == 0, done.stderr
    assert model.requests[0].headers["x-api-key"] == "variable-secret"
    text = claw.paths.config.read_text()
    assert "# mine" in text and "${MY_KEY}" in text and "variable-secret" not in text
    choice = (await claw.start()).config.value("agents.defaults.model")
    assert choice == {"primary": "my.box/test", "fallbacks": ["c/d"]}


async def test_one_of_several_agents_is_set_up_alone(claw, model):
    claw.configure(model.config, {"agents": {"list": [{"id": "main"}, {"id": "work"}]}})
    done = await claw.run("setup", "--provider", "scripted", "--model", "other", "--agent", "work")
    assert done.code == 0, done.stderr
    config = (await claw.start()).config
    assert config.value("agents.list[1].model") == "scripted/other"
    assert config.value("agents.defaults.model") == "scripted/test"


@pytest.mark.parametrize("provider", ["scripted", "openai"])
async def test_no_key_follows_a_provider_to_a_new_url(claw, model, spare, keys, provider):
    claw.env["OPENAI_API_KEY"] = "not-a-real-key"
    claw.configure(model.config)
    done = await claw.run("setup", "--provider", provider, "--base-url", f"{spare.url}/v1")
    assert (done.code, keys(spare)) == ((1, []) if provider == "scripted" else (0, [""]))


async def test_an_identity_linked_key_is_asked_for_its_workspace(claw, model, stream):
    model.workspace_id = "wrkspc_01right"
    claw.configure({"models": {"providers": {"anthropic": {"baseUrl": model.url}}}})
    script = await claw.run("setup", "--provider", "anthropic", "--key-stdin", stdin="a-secret")
    assert script.code == 1 and "--workspace-id" in script.stderr

    done = await claw.run("setup", stdin="1\n1\ntwo words\nwrkspc_wrong\n wrkspc_01right \n")
    assert done.code == 0, done.stderr
    assert done.stdout.count("Workspace id") == 3
    assert (await stream(await claw.start()))[-1].text == "ok"


async def test_a_script_gives_the_workspace_as_an_option(claw, model):
    model.workspace_id = "wrkspc_01right"
    options = ["--base-url", model.url, "--api", "anthropic-messages"]
    assert "--workspace-id" in (await claw.run("setup", *options)).stderr
    done = await claw.run("setup", *options, "--workspace-id", "wrkspc_01right")
    assert done.code == 0, done.stderr
    assert "anthropic-workspace-id: wrkspc_01right" in claw.paths.config.read_text()


async def test_a_script_is_told_how_to_give_a_key(claw):
    done = await claw.run("setup", "--provider", "openai")
    assert done.code == 1 and "OPENAI_API_KEY" in done.stderr and "--key-stdin" in done.stderr


async def test_models_list(claw, model):
    assert "claw setup" in (await claw.run("models", "list")).stdout
    claw.env["OLLAMA_HOST"] = model.url
    claw.configure(
        model.config, {"agents": {"defaults": {"models": {"scripted/other": {"alias": "o"}}}}}
    )
    listed = (await claw.run("models", "list", "--json")).json()["models"]
    assert [(each["ref"], each.get("alias")) for each in listed] == [
        ("scripted/test", None),
        ("scripted/other", "o"),
        ("ollama/test", None),
        ("ollama/other", None),
    ]
    assert "200,000" in (await claw.run("models", "list")).stdout
