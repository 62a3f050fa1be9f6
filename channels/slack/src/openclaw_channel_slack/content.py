"""Renders a message's blocks and attachments as text in Slack's encoding."""

from html import escape
from typing import Any

from openclaw_channel_slack.web_api import Json
from openclaw_messaging.api import join_lines

# Where a block or an element keeps what it shows, in the order in which it is shown.
_TEXT_FIELDS = ("title", "subtitle", "text", "body", "description", "details", "output", "alt_text")
_CHILD_FIELDS = ("fields", "elements", "accessory", "blocks", "child_blocks", "tasks")
_LINES = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
_SHARED_MARKS = ("is_share", "is_msg_unfurl", "from_url", "original_url", "app_unfurl_url")
_MENTIONS = {"user": "@", "channel": "#", "usergroup": "!subteam^"}


class SlackContent:
    """A message's text, split into the sender's own words and what they quote."""

    def __init__(self, message: Json) -> None:
        self.unread: list[str] = []
        self.quoted_files: list[Json] = []
        text = message.get("text") or ""
        own, quoted = [text, self._extra_blocks(text, message)], list[str]()
        for each in message.get("attachments", ()):
            is_pasted = each.get("blocks") and not any(map(each.get, _SHARED_MARKS))
            (own if is_pasted else quoted).append(self._attachment(each))
            self.quoted_files += each.get("files", ())
        self.text = join_lines(*dict.fromkeys(own))
        """The sender's own, with any table that they pasted."""
        self.quoted = join_lines(*quoted)
        """Messages that they shared, previews of links, and apps' cards."""

    def _extra_blocks(self, text: str | None, message: Json) -> str:
        """Render the blocks, except `rich_text` ones, which repeat `text`."""
        blocks = message.get("blocks") or ()
        return self._render(
            [each for each in blocks if not text or each.get("type") != "rich_text"]
        )

    def _attachment(self, attachment: Json) -> str:
        fields = [f"{f.get('title')}: {f.get('value')}" for f in attachment.get("fields") or ()]
        shared = [each.get("message", {}) for each in attachment.get("message_blocks", ())]
        blocks = [
            self._extra_blocks(attachment.get("text"), each) for each in (attachment, *shared)
        ]
        shown = join_lines(*map(attachment.get, ("pretext", "title", "text")), *fields, *blocks)
        return shown or attachment.get("fallback") or attachment.get("image_url") or ""

    def _render(self, part: Any) -> str:
        match part:
            case str():
                return escape(part, quote=False)
            case list():
                return join_lines(*map(self._render, part))
            case {"type": "mrkdwn", "text": str(text)}:
                return text
            case {"type": "link", "url": str(url)}:
                return f"<{self._render(url)}|{self._render(part.get('text', url))}>"
            case {"type": "emoji", "name": name}:
                return f":{name}:"
            case {"type": "broadcast", "range": whom}:
                return f"<!{whom}>"
            case {"type": "raw_number", "value": value} if not part.get("text"):
                return str(value)
            case {"type": "date", "timestamp": seconds}:
                return self._render(part.get("fallback") or f"Unix time {seconds}")
            case {"type": "divider"}:
                return "---"
            case {"type": str(kind)} if kind in _MENTIONS:
                return f"<{_MENTIONS[kind]}{part.get(f'{kind}_id')}>"
            case {"type": kind, "elements": list(runs)} if kind in _LINES:
                return "".join(map(self._render, runs))
            case {"type": "rich_text_list", "elements": list(items)}:
                return join_lines(*(f"- {self._render(each)}" for each in items))
            case {"rows": list(rows)}:
                cells = ([self._render(cell).replace("\n", " ") for cell in row] for row in rows)
                return join_lines(
                    self._render(part.get("caption")), *(f"| {' | '.join(c)} |" for c in cells)
                )
            case {"type": kind}:
                if children := [
                    part[name] for name in (*_TEXT_FIELDS, *_CHILD_FIELDS) if name in part
                ]:
                    return self._render(children)
                self.unread.append(f"{kind} block")
        return ""
