"""neonize, imported without its side effects. Nothing else here imports it."""

# ruff: noqa: E402

import logging
import sys
from importlib import util

from openclaw import ClawError

_REINSTALL = "run `pip install --force-reinstall --only-binary neonize neonize`"
_GET_LIBMAGIC = "`apt install libmagic1`, `dnf install file-libs` or `brew install libmagic`"


def _refuse_download() -> None:
    raise ClawError("its native library is missing, or is of another version")


def _import_neonize() -> None:
    spec = util.find_spec("neonize")
    if not (spec and spec.loader):
        raise ClawError(f"neonize is not installed; {_REINSTALL}")
    # It calls `logging.basicConfig`, which does nothing while the root has a handler.
    logging.root.addHandler(guard := logging.NullHandler())
    package = sys.modules["neonize"] = util.module_from_spec(spec)
    try:
        # Before the package's own code runs, since that fetches a native library that it lacks.
        import neonize.download  # noqa: PLC0415

        neonize.download.download = _refuse_download
        spec.loader.exec_module(package)
    except Exception as error:
        del sys.modules["neonize"]
        if "libmagic" in str(error):
            raise ClawError(f"WhatsApp needs libmagic: {_GET_LIBMAGIC}") from None
        raise ClawError(f"neonize cannot be loaded: {error}; {_REINSTALL}") from None
    finally:
        logging.root.removeHandler(guard)


if "neonize" not in sys.modules:
    _import_neonize()

# The Go side takes its level from this logger, and unset it passes on every frame.
logging.getLogger("neonize.utils.log").setLevel(logging.WARNING)
# It warns of a missing ffmpeg, which nothing here uses.
logging.getLogger("neonize.utils.ffmpeg").setLevel(logging.ERROR)

# The blocking client, because the async one ties all accounts to the first event loop that it
# sees, and holds a thread of that loop's small shared pool for each.
from neonize import events
from neonize._binder import ProxySettings
from neonize.client import NewClient
from neonize.exc import NeonizeError
from neonize.proto.waE2E import WAWebProtobufsE2E_pb2 as content
from neonize.utils import enum as enums
from neonize.utils.jid import build_jid

__all__ = ["NeonizeError", "NewClient", "ProxySettings", "build_jid", "content", "enums", "events"]
