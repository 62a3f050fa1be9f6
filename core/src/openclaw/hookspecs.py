"""Every hook, with when it fires, how answers merge and what a failure does.

A hook fails when it raises, returns the wrong type or overruns its time: 10 seconds, unless
its spec or `plugins.entries.<id>.hooks.timeoutMs` says otherwise.
"""

from __future__ import annotations

import inspect
import re
from typing import TYPE_CHECKING

import pluggy

from openclaw.plugin import PROJECT, F

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, Literal

    from openclaw import (
        Ask,
        BlobStore,
        Block,
        Channel,
        Check,
        Command,
        Compaction,
        CompactionPlan,
        EmbedderSource,
        Extension,
        Host,
        Inbound,
        MemoryBackend,
        Message,
        Method,
        ModelCall,
        ModelUse,
        Outbound,
        Outcome,
        Prompt,
        PromptSection,
        Provider,
        Reply,
        Route,
        RoutingTier,
        Run,
        Service,
        SessionInfo,
        Settings,
        SkillFolder,
        SlashCommand,
        Tool,
        ToolCall,
        ToolResult,
        ToolSource,
        Topic,
    )

_mark = pluggy.HookspecMarker(PROJECT)


_USUAL_RULES = {
    "register": {
        "Fires": "once, when the config has been read and before any service starts.",
        "Merge": "collected; a duplicate name is an error.",
        "Failure": "the plugin is disabled and reported.",
    },
    "first": {"Merge": "the first answer wins.", "Failure": "the next plugin is asked."},
    "chain": {
        "Merge": "each plugin sees the last one's output; None changes nothing.",
        "Failure": "the last good value is kept.",
    },
    "observe": {"Merge": "results are ignored.", "Failure": "logged."},
}
"""By kind, what holds for a hook unless its docstring says otherwise. Each guard has its own."""


def _spec(
    kind: Literal["register", "first", "chain", "guard", "observe"],
    *,
    timeout_ms: int | None = None,
) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        purpose, *own = re.split(r"\n+(Fires|Merge|Failure): ", inspect.getdoc(function) or "")
        rules = {"Fires": "", **_USUAL_RULES.get(kind, {})}
        rules.update(zip(own[::2], own[1::2], strict=True))
        function.__doc__ = "\n".join([f"{purpose}\n", *map(": ".join, rules.items())])
        function.kind = kind  # type: ignore[attr-defined]
        function.timeout_ms = timeout_ms  # type: ignore[attr-defined]
        return _mark(function)

    return decorate


@_spec("register")
def register_commands() -> Iterable[Command] | None:
    """Add `claw` subcommands.

    Fires: on every run of `claw`, so it must import nothing heavy.
    """


@_spec("register")
def register_config() -> type[Settings] | None:
    """Declare the plugin's config model, so that its keys are known and checked up front.

    Fires: whenever the config is to be checked, so it must do nothing else.
    Merge: collected; models may overlap, and a key is unknown only if no model has it.
    """


@_spec("register")
def register_services(host: Host) -> Iterable[Service[Any]] | None:
    """Offer long-lived objects to other plugins, or run something for as long as the host does."""


@_spec("register")
def register_providers(host: Host) -> Iterable[Provider] | None:
    """Add model APIs."""


@_spec("register")
def register_channels(host: Host) -> Iterable[Channel] | None:
    """Add chat apps. Each starts once it is configured."""


@_spec("register")
def register_embedders(host: Host) -> Iterable[EmbedderSource] | None:
    """Add ways to turn text into vectors."""


@_spec("register")
def register_memory_backends(host: Host) -> Iterable[MemoryBackend] | None:
    """Add ways to index and search memory."""


@_spec("register")
def register_tools(host: Host) -> Iterable[Tool] | None:
    """Add tools for agents."""


@_spec("register")
def register_tool_sources(host: Host) -> Iterable[ToolSource] | None:
    """Add tools that are discovered after the start, or that depend on the config."""


@_spec("register")
def register_prompt_sections(host: Host) -> Iterable[PromptSection] | None:
    """Add to the system prompt that a session takes on its first turn and then keeps."""


@_spec("register")
def register_slash_commands(host: Host) -> Iterable[SlashCommand] | None:
    """Add commands that people type in a conversation."""


@_spec("register")
def register_skills(host: Host) -> Iterable[SkillFolder] | None:
    """Add folders of bundled skills."""


@_spec("register")
def register_methods(host: Host) -> Iterable[Method[Any]] | None:
    """Add gateway methods."""


@_spec("register")
def register_events(host: Host) -> Iterable[Topic[Any]] | None:
    """Name the topics whose events the gateway passes on to its clients."""


@_spec("register")
def register_routes(host: Host) -> Iterable[Route] | None:
    """Add HTTP routes to the gateway's port."""


@_spec("register")
def register_checks(host: Host) -> Iterable[Check] | None:
    """Add checks to `claw doctor`."""


@_spec("register")
def register_routing_tiers(host: Host) -> Iterable[RoutingTier] | None:
    """Add ways to choose the node for a new conversation."""


@_spec("register")
def register_blob_stores(host: Host) -> Iterable[BlobStore] | None:
    """Add places to keep attachments on their way between machines."""


@_spec("register")
def register_extensions(host: Host) -> Iterable[Extension] | None:
    """Add objects of a kind that another plugin defines, such as a web page's `Panel`."""


@_spec("chain", timeout_ms=600_000)
def before_message_read(host: Host, message: Inbound, run: Run) -> Inbound | None:
    """Change the `text`, `context` or `attachments` that the conversation stores of a message.

    It is for slow work such as transcription: it has ten minutes, and holds up only its own
    session. Changes to other fields are ignored, and new text is never taken as a command.

    Fires: when a message that is on disk gets its turn or is steered into one, before the model
    is chosen. Again after a restart, unless the conversation has stored the message.
    """


@_spec("first")
def before_model_resolve(host: Host, run: Run) -> str | None:
    """Choose the run's model, as a reference such as `provider/model`.

    Fires: once a run, before its model is resolved.
    """


@_spec("chain")
def before_prompt_build(host: Host, prompt: Prompt, run: Run) -> Prompt | None:
    """Add context to the newest message, or rewrite the system prompt.

    A system prompt that differs from the last run's voids the provider's prompt cache, so the
    whole conversation is billed again. Put whatever varies in `prompt.context`.

    Fires: once a run, after the session is loaded.
    """


@_spec("first")
def before_agent_reply(host: Host, run: Run) -> Reply | None:
    """Answer in the model's place. `Reply()` is silence.

    Fires: once a run, before the first model call.
    """


@_spec("guard")
def before_model_call(host: Host, use: ModelUse) -> Block | None:
    """Block a request to a model. The sender is shown the reason, even a guest.

    Fires: before each attempt, whatever its purpose, and before a message is handed to a node.
    Merge: a block ends the chain. The call is not retried, and no fallback model is asked.
    Failure: the call is refused.
    """


@_spec("guard")
def before_tool_call(host: Host, call: ToolCall, run: Run) -> ToolCall | Block | Ask | None:
    """Block a tool call, rewrite its arguments or have the owner approve it.

    Fires: before each tool call that the agent's policy allows.
    Merge: a block ends the chain. After a rewrite, the plugins that came before it are asked
    again about the final call, and may then only block or ask.
    Failure: the call is denied.
    """


@_spec("chain")
def after_tool_call(host: Host, result: ToolResult, call: ToolCall, run: Run) -> ToolResult | None:
    """Change what the model is told of a tool call.

    Fires: after each tool call that ran, before its result is stored.
    """


@_spec("chain")
def before_compaction(host: Host, plan: CompactionPlan, run: Run) -> CompactionPlan | None:
    """Change the instructions for a summary.

    Fires: before older messages are summarised.
    """


@_spec("chain")
def after_compaction(host: Host, compaction: Compaction, run: Run) -> Compaction | None:
    """Change a summary, or set `retry` to have it written again (twice at most).

    Fires: when a summary is written, before it is stored.
    """


@_spec("observe")
def message_received(host: Host, message: Inbound) -> None:
    """See each accepted message.

    Fires: once the message is on disk; not again for a duplicate.
    """


@_spec("guard")
def message_sending(host: Host, message: Outbound) -> Outbound | Block | None:
    """Cancel or rewrite a message on its way out.

    While a plugin implements this, replies are not streamed: text must be judged before it leaves.

    Fires: before each outgoing message.
    Merge: a block ends the chain. After a rewrite, the plugins that came before it are asked
    again about the final message, and may then only block.
    Failure: the message is cancelled.
    """


@_spec("observe")
def message_sent(host: Host, message: Outbound) -> None:
    """See each message that went out.

    Fires: after the message has left.
    """


@_spec("observe")
def session_start(host: Host, session: SessionInfo) -> None:
    """See a conversation begin.

    Fires: on the first turn of a new or reset session.
    """


@_spec("observe")
def session_end(host: Host, session: SessionInfo, reason: str) -> None:
    """See a conversation end. The reason is `new`, `reset`, `daily`, `idle` or `deleted`.

    Fires: when a session that has had a turn is reset or deleted.
    """


@_spec("observe")
def agent_end(host: Host, run: Run, outcome: Outcome, messages: tuple[Message, ...]) -> None:
    """See how a run ended, and the messages that it added.

    Fires: after each run, however it ended.
    """


@_spec("observe")
def model_call_started(host: Host, call: ModelCall) -> None:
    """See a request go to a model.

    Fires: before each attempt, retries and fallbacks included.
    """


@_spec("observe")
def model_call_ended(host: Host, call: ModelCall) -> None:
    """See what a request to a model gave and cost.

    Fires: after each attempt, however it ended.
    """


@_spec("observe")
def config_changed(host: Host) -> None:
    """Apply new settings. A plugin that reads `host.config` at each use needs no such hook.

    Fires: after a valid edit of the config has taken effect.
    """


@_spec("observe")
def gateway_start(host: Host) -> None:
    """Begin work that needs other plugins' services.

    Fires: once every service has started. The host is ready when these hooks have returned.
    Failure: logged. A plugin that overruns is also disabled, and a required one stops the start.
    """


@_spec("observe")
def gateway_stop(host: Host) -> None:
    """Finish work that needs other plugins' services.

    Fires: when the host begins to stop, before any service does.
    """
