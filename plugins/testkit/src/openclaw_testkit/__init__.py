"""A pytest plugin for testing OpenClaw plugins."""

from openclaw_testkit.clock import FakeClock
from openclaw_testkit.model import Answer, Failure, Raw, Request, ScriptedModel, picture
from openclaw_testkit.recorder import HookRecorder
from openclaw_testkit.scratch import Scratch, plugin
from openclaw_testkit.waiting import eventually

__all__ = [
    "Answer",
    "Failure",
    "FakeClock",
    "HookRecorder",
    "Raw",
    "Request",
    "Scratch",
    "ScriptedModel",
    "eventually",
    "picture",
    "plugin",
]
