"""What the commands share: a host that starts nothing, since a gateway may be running."""

import asyncio
import re
import sys
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import click

from openclaw import ClawError, Host
from openclaw_commons.console import echo, inert
from openclaw_commons.roster import AgentHome, pick
from openclaw_models.catalogue import unknown_provider
from openclaw_models.credentials import AgentCredentials
from openclaw_models.profiles import AuthProfile
from openclaw_models.servers import ModelServer
from openclaw_models.service import ModelService

T = TypeVar("T")

LONGEST_SECRET = 8000


@dataclass(frozen=True)
class CliContext:
    """The host and the agent that a command works on.

    The event loop runs only inside `run`, so a prompt may block and Ctrl-C just works.
    """

    host: Host
    service: ModelService
    home: AgentHome
    _runner: asyncio.Runner

    @property
    def credentials(self) -> AgentCredentials:
        return self.service.agents.credentials(self.home.id)

    @property
    def servers(self) -> Mapping[str, ModelServer]:
        self.check_registry()
        return self.service.agents.servers(self.home.id)

    def check_registry(self) -> None:
        if (registry := self.service.agents.registry(self.home.id)) and registry.problem:
            raise ClawError(registry.problem)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self._runner.run(work)

    def server(self, provider: str) -> ModelServer:
        server = self.servers.get(provider.lower())
        if server is None:
            raise ClawError(unknown_provider(provider, self.servers))
        if server.problem:
            raise ClawError(server.problem)
        return server

    def set_profile(self, name: str, profile: AuthProfile | None) -> bool:
        """Store a credential, or with None delete it. Return whether the name was in use."""

        async def edit() -> bool:
            async with self.credentials.store.editing() as profiles:
                if profile is None:
                    return profiles.pop(name, None) is not None
                existed, profiles[name] = name in profiles, profile
                return existed

        self.host.paths.create()
        return self.run(edit())

    def store(self, name: str, profile: AuthProfile, server: ModelServer) -> None:
        verb = "Replaced" if self.set_profile(name, profile) else "Stored"
        echo(f"{verb} {name} for agent {self.home.id}.")
        if all(each.id != name for each in self.credentials.candidates(server)):
            echo(f"It is not used until you add it to auth.order.{server.id}.", err=True)


@contextmanager
def open_context(agent: str | None) -> Iterator[CliContext]:
    with asyncio.Runner() as runner:
        host = Host()
        service = ModelService(host)
        try:
            runner.run(host.load())
            if host.config.error:
                echo(f"{host.config.error}\nThe last good config is used.", err=True)
            runner.run(service.agents.load())
            yield CliContext(host, service, pick(service.agents.homes, agent), runner)
        except ClawError as error:
            raise ClawError(inert(host.secrets.redact(str(error)))) from None
        finally:
            runner.run(service.agents.aclose())
            runner.run(host.stop())


def read_secret(what: str, *, one_line: bool = False) -> str:
    """Take a secret from a hidden prompt, or from stdin where that is no terminal."""
    if sys.stdin.isatty():
        text: str = click.prompt(f"{what} (hidden)", hide_input=True, err=True)
    elif one_line:
        text = sys.stdin.readline(LONGEST_SECRET + 1)
    else:
        text = sys.stdin.buffer.read(LONGEST_SECRET + 1).decode("utf-8-sig", "replace")
    if len(text) > LONGEST_SECRET:
        raise ClawError(f"that is over {LONGEST_SECRET} characters, so it is no key or token")
    if not text.strip():
        raise ClawError(f"nothing was given for the {what}; type it, or pipe it in")
    if not re.fullmatch(r"[!-~]+", text.strip()):
        raise ClawError(
            "a key or token is one word of ASCII; copy it again, with nothing around it"
        )
    return text.strip()
