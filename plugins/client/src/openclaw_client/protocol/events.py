"""The events that the gateway itself sends, with their payloads as lazy imports."""

from openclaw import lazy_imports

with lazy_imports():
    from openclaw_client.protocol.devices import PairingRequest, PairingResolved
    from openclaw_client.protocol.frames import Challenge
    from openclaw_client.protocol.runs import AgentEvent, ChatEvent
    from openclaw_client.protocol.sessions import SessionMessage, SessionsChanged
    from openclaw_client.protocol.system import Health, PresenceEvent, Shutdown, Tick

GATEWAY_EVENTS: dict[str, type] = {
    "connect.challenge": Challenge,
    "presence": PresenceEvent,
    "tick": Tick,
    "health": Health,
    "shutdown": Shutdown,
    "device.pair.requested": PairingRequest,
    "device.pair.resolved": PairingResolved,
}
CONVERSATION_EVENTS: dict[str, type] = {
    "agent": AgentEvent,
    "chat": ChatEvent,
    "sessions.changed": SessionsChanged,
    "session.message": SessionMessage,
}
