"""For other plugins: `host.services[NODES]`, and the messages between a gateway and its nodes."""

from openclaw import lazy_imports

with lazy_imports(export=True):
    from openclaw_nodes.files import hoist_file as hoist_file
    from openclaw_nodes.interface import NODES as NODES
    from openclaw_nodes.interface import UPLINK as UPLINK
    from openclaw_nodes.interface import Nodes as Nodes
    from openclaw_nodes.wire import AGENT as AGENT
    from openclaw_nodes.wire import APPROVAL_SECONDS as APPROVAL_SECONDS
    from openclaw_nodes.wire import ASKS as ASKS
    from openclaw_nodes.wire import MAX_ASKED as MAX_ASKED
    from openclaw_nodes.wire import MAX_FILES as MAX_FILES
    from openclaw_nodes.wire import MAX_STEPS as MAX_STEPS
    from openclaw_nodes.wire import REPLACED as REPLACED
    from openclaw_nodes.wire import SYSTEM_RUN as SYSTEM_RUN
    from openclaw_nodes.wire import Cursor as Cursor
    from openclaw_nodes.wire import Errand as Errand
    from openclaw_nodes.wire import InvokeRequest as InvokeRequest
    from openclaw_nodes.wire import NodeInfo as NodeInfo
    from openclaw_nodes.wire import Parcel as Parcel
    from openclaw_nodes.wire import RemoteMessage as RemoteMessage
    from openclaw_nodes.wire import RunNews as RunNews
    from openclaw_nodes.wire import RunResult as RunResult
    from openclaw_nodes.wire import UnaskedRun as UnaskedRun
    from openclaw_nodes.wire import link_lost as link_lost
    from openclaw_nodes.wire import not_connected as not_connected
