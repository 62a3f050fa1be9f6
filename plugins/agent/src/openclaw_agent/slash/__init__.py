"""The slash commands that come with the agent."""

from openclaw import SlashCommand
from openclaw_agent.slash import control, options, reports

COMMANDS = [
    SlashCommand(
        "new", "Start afresh: /new [model, or a first message]", control.new, guest_safe=True
    ),
    SlashCommand("reset", "The same as /new", control.reset, guest_safe=True),
    SlashCommand("compact", "Summarise older messages: /compact [instructions]", control.compact),
    *(
        SlashCommand(name, help, run, immediate=True, guest_safe=name in ("stop", "help"))
        for name, help, run in (
            ("stop", "Stop the current run and all that wait", control.stop),
            ("approve", "Answer an approval: /approve ID [once|always|deny]", control.approve),
            ("model", "Show or choose the model: /model [ref|default]", options.model),
            ("think", "How hard the model thinks: /think [level]", options.think),
            ("verbose", "Show tool calls in replies: /verbose [off|on|full]", options.verbose),
            ("reasoning", "Show the model's reasoning: /reasoning [off|on]", options.reasoning),
            ("trace", "Show model, tokens and time after replies: /trace [off|on]", options.trace),
            ("queue", f"What a message does during a run: {options.QUEUE_USAGE}", options.queue),
            ("status", "Show this session's model, size and cost", reports.status),
            ("context", "Show what the model is sent: /context [detail]", reports.context),
            ("help", "List the commands", reports.help_),
        )
    ),
]
