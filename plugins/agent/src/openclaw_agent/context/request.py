"""Builds what a run sends to its model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from openclaw import Host, ModelRequest, Prompt, PromptPart, Run, Tool
from openclaw_agent.context.prompt import system_prompt, take_snapshot
from openclaw_agent.context.small_prompt import for_small_model
from openclaw_agent.gate.gate import ToolGate
from openclaw_agent.gate.policy import tools_for
from openclaw_agent.gate.sourced import as_offered
from openclaw_agent.profiles import AgentProfile
from openclaw_agent.sessions.transcript import Transcript
from openclaw_agent.turn.models import RunModels
from openclaw_commons.text import estimate_tokens


@dataclass
class RequestBuilder:
    """Makes model requests from the session's prompt snapshot and its transcript."""

    host: Host
    run: Run
    profile: AgentProfile
    transcript: Transcript
    models: RunModels
    gate: ToolGate
    _system: str = ""
    _rewritten_system: str | None = None
    _offered: Sequence[Tool] = ()

    async def prepare_prompt_and_tools(self) -> None:
        """Settle the system prompt and the gate's tools. A session with no snapshot gets one."""
        host, run, transcript = self.host, self.run, self.transcript
        if transcript.snapshot is None:
            transcript.add(await take_snapshot(host, run))
        assert transcript.snapshot
        parts: Sequence[PromptPart] = transcript.snapshot.parts
        self.gate.readable = [folder for part in parts for folder in part.readable]
        sourced = await as_offered(host, transcript.snapshot.tools)
        self.gate.tools = tools_for(host, self.profile, run, sourced)
        self._offered = list(self.gate.tools.values())
        if self.models.primary.small:
            parts, self._offered = for_small_model(parts, self._offered, self.profile, run)
        self._system = system_prompt(parts)

    async def apply_hooks(self) -> str:
        """Let `before_prompt_build` rewrite the prompt, and return the context that it adds."""
        prompt = await self.host.hooks.chain(
            "before_prompt_build", Prompt, prompt=Prompt(system=self._system), run=self.run
        )
        if prompt.system != self._system:
            self._rewritten_system = prompt.system
        return prompt.context

    def build(self) -> ModelRequest:
        system = self._system if self._rewritten_system is None else self._rewritten_system
        messages = self.transcript.view.messages
        return ModelRequest(system, messages, self._offered, self.models.thinking)

    @property
    def fixed_tokens(self) -> int:
        """An estimate of the part of a request that no summary can shrink."""
        schemas = (tool.description + json.dumps(tool.parameters) for tool in self._offered)
        return estimate_tokens(self.build().system + "".join(schemas))

    @property
    def context_tokens(self) -> int:
        view = self.transcript.view
        return view.tokens + (0 if view.is_measured else self.fixed_tokens)
