"""The canvas's addresses, and the ways in which a model names a file in it."""

import re
from urllib.parse import quote, unquote

ROOT_PATH = "/__openclaw__"
CANVAS_PATH = f"{ROOT_PATH}/canvas/"
A2UI_PATH = f"{ROOT_PATH}/a2ui/"
VIEW_PATH = f"{ROOT_PATH}/view/"
LINK_PATH = f"{ROOT_PATH}/cap/"

_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_MEDIA = re.compile(r"data:(image|audio|video)/")


def is_web_address(url: str) -> bool:
    return bool(re.fullmatch(r"https?://[^\s/\x00-\x1f][^\s\x00-\x1f]*", url, re.IGNORECASE))


def is_servable(name: str) -> bool:
    """Whether a decoded name stays below the folder on every system, and is not hidden."""
    return not re.search(r"^/|//|(^|/)\.|[\\:\x00-\x1f]", name)


def folder_address(url: str) -> str | None:
    """Return an address relative to the canvas folder, or None if it leads elsewhere."""
    if _ELSEWHERE.match(url):
        return None
    path, rest = re.split(r"(?=[?#])|\Z", url, maxsplit=1)
    name = unquote(re.sub(rf"^({CANVAS_PATH}|\.?/?canvas/|\.?/)", "", path))
    return quote(name, errors="replace") + rest if is_servable(name) else None


def file_name(address: str) -> str:
    name = unquote(re.split(r"[?#]", address)[0])
    return f"{name}index.html" if name.endswith("/") or not name else name


def media_source(url: str) -> str | None:
    return url if _MEDIA.match(url) else folder_address(url) or None
