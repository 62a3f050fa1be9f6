"""Explaining to the owner what happened to a message, as `claw why` shows it."""

from openclaw import TRACES, Host, Trace


def trace(host: Host, message_id: str, stage: str, text: str) -> None:
    text = host.secrets.redact(text)
    host.events.publish(TRACES, Trace(message_id=message_id, stage=stage, text=text))
