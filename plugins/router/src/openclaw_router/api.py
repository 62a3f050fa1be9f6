"""Submitting a message, guarding a reply and publishing a run's events."""

from openclaw import lazy_imports

with lazy_imports(export=True):
    from openclaw_router.events import RunEventPublisher as RunEventPublisher
    from openclaw_router.inbound import SWITCHBOARD as SWITCHBOARD
    from openclaw_router.inbound import conversations_for as conversations_for
    from openclaw_router.inbound import local_agent_for as local_agent_for
    from openclaw_router.inbound import routers_by_caller as routers_by_caller
    from openclaw_router.inbound import submit as submit
    from openclaw_router.nodes import CHOSEN as CHOSEN
    from openclaw_router.nodes import GATEWAY as GATEWAY
    from openclaw_router.nodes import STICKY as STICKY
    from openclaw_router.nodes import ClientMessage as ClientMessage
    from openclaw_router.nodes import LocalMessage as LocalMessage
    from openclaw_router.nodes import NodeConversations as NodeConversations
    from openclaw_router.nodes import NodeIndex as NodeIndex
    from openclaw_router.outbound import GuardedReply as GuardedReply
    from openclaw_router.outbound import guard_reply as guard_reply
    from openclaw_router.outbound import guard_reply_until_final as guard_reply_until_final
    from openclaw_router.outbound import has_reply_guards as has_reply_guards
