"""Finds the owner's chat, which gets the results of unattended work."""

from openclaw import CONVERSATIONS, MESSAGING, Address, Caller, Host, SessionInfo, SessionQuery

# Not validated, which would build its schema at start-up.
OWNER = Caller.model_construct(user_id="owner", source_channel="cron", is_owner=True)


async def owner_chat(
    host: Host, agent_id: str, channel: str | None = None, account_id: str | None = None
) -> Address | None:
    """Return the direct chat in which an owner spoke last. It is never a guest's, or a group."""
    messaging = host.services.get(MESSAGING)
    chats = [
        each
        for each in (await messaging.owner_chats(agent_id) if messaging else ())
        if channel in (None, each.channel) and account_id in (None, each.account_id)
    ]
    if len(chats) > 1:
        query = SessionQuery(agent_id=agent_id)
        sessions, _ = await host.services[CONVERSATIONS].sessions(OWNER, query)
        for session in filter(_is_owner_direct_session, sessions):
            there = [each for each in chats if each.channel == session.source_channel]
            theirs = [each for each in there if session.user_id == f"{each.channel}:{each.to}"]
            if theirs or len(there) == 1:
                return (theirs or there)[0]
    return next(iter(chats), None)


def _is_owner_direct_session(session: SessionInfo) -> bool:
    """Leave out the sessions of jobs and sub-agents, which carry their creator's name too."""
    is_job_session = session.key.startswith(f"agent:{session.agent_id}:cron:")
    is_left_out = session.is_guest or is_job_session or session.spawned_by
    return session.kind == "direct" and not is_left_out
