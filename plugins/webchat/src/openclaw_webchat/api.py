"""What other plugins may use of this one."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from openclaw import Extension

PREACT = Path(__file__).parent / "static/vendor/preact.js"
THEME = Path(__file__).parent / "static/styles/base.css"
"""These two are for a plugin's own pages, which a sandbox keeps from loading them at `/web/`."""


@dataclass(frozen=True)
class Panel(Extension):
    """A view in the web page. Hand it to `register_extensions`.

    `folder` is served to anyone, so it holds only code. Its `panel.js` is an ES module whose
    default export is a Preact component; `panel.css` is loaded with it if there is one.
    """

    name: str
    title: Mapping[str, str]
    """By language: `en`, and `zh` if there is one."""
    folder: Path
    place: Literal["control", "beside-chat"] = "control"
    for_accounts: bool = False
    """Account holders get it too, and not only the owner."""
    icon: str = "panel"
    """One of those in `static/ui/icon.js`, for the list of control pages."""
