"""`claw setup`: choose a provider, a key and a model, and save them once they have worked."""

import re
import sys
from collections.abc import Callable, Sequence
from functools import cache

import click
from pydantic import SecretStr

from openclaw import ACTIVITIES, ClawError, ModelError, ModelInfo
from openclaw_commons.console import agent_option, echo, inert
from openclaw_models.cli.context import CliContext, open_context, read_secret
from openclaw_models.cli.pending_provider import WORKSPACE_HEADER, PendingProvider, unused_id
from openclaw_models.servers import ModelServer
from openclaw_models.settings import http_url, provider_id

LONGEST_MENU = 20


@click.command()
@click.option("--provider", metavar="ID", help="A known provider, or a name for --base-url.")
@click.option("--base-url", metavar="URL", help="A server, such as http://127.0.0.1:8080/v1.")
@click.option("--api", help="The API that it speaks, unless that is openai-completions.")
@click.option("--model", metavar="ID", help="The model. Without it, the provider's first.")
@click.option("--key-stdin", is_flag=True, help="Read the key from stdin, and store it.")
@click.option("--key-env", metavar="VARIABLE", help="Use the key in this variable, and store none.")
@click.option("--workspace-id", metavar="ID", help="For an identity-linked key of Anthropic's.")
@agent_option
def setup(
    provider: str | None,
    base_url: str | None,
    api: str | None,
    model: str | None,
    key_stdin: bool,
    key_env: str | None,
    workspace_id: str | None,
    agent: str | None,
) -> None:
    """Choose a model, test it, and save the choice.

    With --provider or --base-url, and away from a terminal, it asks nothing.
    """
    is_named = bool(provider or base_url)
    if key_stdin and key_env:
        raise click.UsageError("give --key-stdin or --key-env, not both")
    if not is_named and (key_stdin or key_env or api or workspace_id):
        raise click.UsageError("that option goes with --provider or --base-url")
    may_ask = sys.stdin.isatty() or not is_named
    with open_context(agent) as cli:
        say_once = cache(echo)  # The built-in model may have to be downloaded.
        cli.host.events.subscribe(ACTIVITIES, lambda activity: say_once(activity.text))
        try:
            if not is_named:
                provider, base_url = _choose_provider(cli)
            pending = _pending_provider(cli, provider, base_url, api, key_env)
            if key_stdin:
                pending.use_key(read_secret(f"{pending.server.label} API key"))
            if workspace_id:
                pending.use_workspace(workspace_id)
            chosen = _working_model(pending, model, may_ask)
        except (click.Abort, KeyboardInterrupt):
            click.echo(err=True)
            hint = "" if sys.stdin.isatty() else " In a script, give --provider or --base-url."
            raise ClawError(f"setup was stopped, and nothing was saved.{hint}") from None
        pending.save(chosen)
    echo(f"Agent {cli.home.id} now uses {chosen.ref}, as {cli.host.paths.config} says.")
    echo("Start with `claw up`, then talk with `claw chat`. A running gateway needs no restart.")


def _choose_provider(cli: CliContext) -> tuple[str | None, str | None]:
    cli.run(cli.service.refresh())
    offering = {model.provider for model in cli.service.catalogue(cli.home.id)}
    servers = [each for each in cli.servers.values() if not (each.problem or each.is_last_resort)]
    servers.sort(key=lambda server: server.id not in offering)
    labels = [f"{each.label} ({_readiness(cli, each, each.id in offering)})" for each in servers]
    echo("Where should the model come from?")
    _show([*labels, "Another server with an OpenAI-compatible API"])
    number = click.prompt("Provider", type=click.IntRange(1, len(servers) + 1), default=1)
    if number > len(servers):
        return None, click.prompt("Its URL, such as http://127.0.0.1:8080/v1", value_proc=_url)
    server = servers[number - 1]
    if server.needs_key or server.id in offering:
        return server.id, None
    return server.id, click.prompt("Its URL", default=server.base_url, value_proc=_url)


def _readiness(cli: CliContext, server: ModelServer, has_models: bool) -> str:
    if usable := cli.credentials.usable_for(server):
        return f"key found: {server.key_variable or usable[0].id}"
    if server.needs_key:
        return "needs a sign-in" if server.entry.oauth else "needs a key"
    return f"at {server.base_url}" if has_models else f"no model found at {server.base_url}"


def _pending_provider(
    cli: CliContext, provider: str | None, url: str | None, api: str | None, variable: str | None
) -> PendingProvider:
    try:
        name = provider_id(provider) if provider else None
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--provider") from None
    changes: dict[str, object] = {"api": api} if api else {}
    if url:
        changes["base_url"] = url = _url(url)
        name = name or unused_id(url, cli.servers)
    else:
        name = cli.server(name or "").id
    if variable:
        if not (key := cli.host.env.get(variable, "").strip()):
            # Not quoted, in case the key itself was typed here.
            raise ClawError("the variable that --key-env names is not set")
        changes["api_key"] = SecretStr(key)
    return PendingProvider(cli, name, changes, variable)


def _working_model(pending: PendingProvider, wanted: str | None, may_ask: bool) -> ModelInfo:
    """Ask for keys and models until one answers a test request."""
    server = pending.server
    if not pending.has_credential:
        reason, fix = pending.cli.credentials.why_no_candidates(server)
        if not may_ask or server.entry.oauth:
            raise ClawError(f"{reason} {fix} Setup also takes --key-stdin and --key-env.")
        if pending.cli.credentials.all_for(server):
            echo(f"{reason} {fix}")
        _ask_for_key(pending)
    while True:
        try:
            offered = pending.offered_models()
            wanted = wanted or _choose_model(offered, may_ask)
            model = pending.model(wanted, offered)
            echo(f"Testing {model.ref} (Ctrl-C stops) ...")
            echo(f"It answered: {pending.test_model(model)}")
            return model
        except ModelError as error:
            # The header is missing or no id, or it names a workspace that this key cannot reach.
            wants_workspace = error.kind == "invalid" and (
                WORKSPACE_HEADER in str(error)
                or (WORKSPACE_HEADER in pending.server.entry.headers and "orkspace" in str(error))
            )
            if not may_ask:
                hint = " Give the workspace's id with --workspace-id." if wants_workspace else ""
                raise ClawError(f"{error}\nNothing was saved.{hint}") from None
            if wants_workspace:
                echo("This key needs a workspace's id. See Settings > Workspaces in the Console.")
                _until_accepted(pending.use_workspace, lambda: click.prompt("Workspace id"))
                continue
            echo(f"That did not work: {error}")
            if error.kind in ("auth", "billing"):
                _ask_for_key(pending)
            elif click.confirm("Try again?", default=True):
                wanted = None
            else:
                raise click.Abort from None


def _ask_for_key(pending: PendingProvider) -> None:
    what = f"API key for {pending.server.label}"
    _until_accepted(pending.use_key, lambda: read_secret(what, one_line=True))


def _until_accepted(use: Callable[[str], None], ask: Callable[[], str]) -> None:
    while True:
        answer = ask()
        try:
            return use(answer)
        except ClawError as error:
            echo(f"That will not do: {error}")


def _choose_model(offered: Sequence[ModelInfo], may_ask: bool) -> str:
    if not may_ask:
        if not offered:
            raise ClawError("the server lists no model; name one with --model")
        return offered[0].id
    shown = [model.id for model in offered[:LONGEST_MENU]]
    if not shown:
        echo("The server lists no chat model. If you know the id of one, type it.")
        return str(click.prompt("Model")).strip()
    echo("Which model?")
    _show(shown)
    if len(offered) > len(shown):
        echo(f"     and {len(offered) - len(shown)} more")
    question = "Model (a number, or any id)"
    while (answer := str(click.prompt(question, default="1")).strip()).isdecimal():
        if 1 <= int(answer) <= len(shown):
            return shown[int(answer) - 1]
        echo(f"The numbers go from 1 to {len(shown)}.")
    return answer


def _show(choices: Sequence[str]) -> None:
    for number, choice in enumerate(choices, 1):
        click.echo(f"{number:>3}. {inert(choice)}")


def _url(text: str) -> str:
    try:
        return re.sub("/(chat/completions|responses)$", "", http_url(text).rstrip("/"))
    except ValueError as error:
        raise click.UsageError(str(error)) from None
