"""A model server that answers from a script, and refuses what the real services refuse."""

from openclaw_testkit.model.pictures import picture
from openclaw_testkit.model.script import Answer, Call, Failure, Message, Raw, Request
from openclaw_testkit.model.server import ScriptedModel
from openclaw_testkit.model.wire import Malformed, Reply, Wire

__all__ = [
    "Answer",
    "Call",
    "Failure",
    "Malformed",
    "Message",
    "Raw",
    "Reply",
    "Request",
    "ScriptedModel",
    "Wire",
    "picture",
]
