"""What a message holds beside its `text`: blocks and attachments, written in Slack's encoding."""

from __future__ import annotations

from html import escape
from typing import Any

from openclaw_channel_slack.web import Json

# Where a block or an element keeps what it shows, in the order in which it is shown.
_SHOWN = ("title", "subtitle", "text", "body", "description", "details", "output", "alt_text")
_HOLDERS = ("fields", "elements", "accessory", "blocks", "child_blocks", "tasks")
_LINES = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
_FROM_ELSEWHERE = ("is_share", "is_msg_unfurl", "from_url", "original_url", "app_unfurl_url")
_MENTIONS = {"user": "@", "channel": "#", "usergroup": "!subteam^"}


class Content:
    def __init__(self, message: Json) -> None:
        self.unread: list[str] = []
        self.quoted_files: list[Json] = []
        text = message.get("text") or ""
        own, quoted = [text, self._beside(text, message)], list[str]()
        for each in message.get("attachments", ()):
            is_pasted = each.get("blocks") and not any(map(each.get, _FROM_ELSEWHERE))
            (own if is_pasted else quoted).append(self._attachment(each))
            self.quoted_files += each.get("files", ())
        self.text = _lines(*dict.fromkeys(own))
        """The sender's own, with any table that they pasted."""
        self.quoted = _lines(*quoted)
        """Messages that they shared, previews of links, and apps' cards."""

    def _beside(self, text: str | None, message: Json) -> str:
        """What a person types comes twice: as `text`, and as a `rich_text` block."""
        blocks = message.get("blocks") or ()
        return self._show([each for each in blocks if not text or each.get("type") != "rich_text"])

    def _attachment(self, attachment: Json) -> str:
        fields = [f"{f.get('title')}: {f.get('value')}" for f in attachment.get("fields") or ()]
        shared = [each.get("message", {}) for each in attachment.get("message_blocks", ())]
        blocks = [self._beside(attachment.get("text"), each) for each in (attachment, *shared)]
        shown = _lines(*map(attachment.get, ("pretext", "title", "text")), *fields, *blocks)
        return shown or attachment.get("fallback") or attachment.get("image_url") or ""

    def _show(self, part: Any) -> str:
        match part:
            case str():
                return escape(part, quote=False)
            case list():
                return _lines(*map(self._show, part))
            case {"type": "mrkdwn", "text": str(text)}:
                return text
            case {"type": "link", "url": str(url)}:
                return f"<{self._show(url)}|{self._show(part.get('text', url))}>"
            case {"type": "emoji", "name": name}:
                return f":{name}:"
            case {"type": "broadcast", "range": whom}:
                return f"<!{whom}>"
            case {"type": "raw_number", "value": value} if not part.get("text"):
                return str(value)
            case {"type": "date", "timestamp": seconds}:
                return self._show(part.get("fallback") or f"Unix time {seconds}")
            case {"type": "divider"}:
                return "---"
            case {"type": str(kind)} if kind in _MENTIONS:
                return f"<{_MENTIONS[kind]}{part.get(f'{kind}_id')}>"
            case {"type": kind, "elements": list(runs)} if kind in _LINES:
                return "".join(map(self._show, runs))
            case {"type": "rich_text_list", "elements": list(items)}:
                return _lines(*(f"- {self._show(each)}" for each in items))
            case {"rows": list(rows)}:
                cells = ([self._show(cell).replace("\n", " ") for cell in row] for row in rows)
                return _lines(
                    self._show(part.get("caption")), *(f"| {' | '.join(c)} |" for c in cells)
                )
            case {"type": kind}:
                if held := [part[name] for name in (*_SHOWN, *_HOLDERS) if name in part]:
                    return self._show(held)
                self.unread.append(f"{kind} block")
        return ""


def _lines(*lines: str | None) -> str:
    return "\n".join(filter(None, lines))
