"""Slack's Web API and file hosts, with their failures as `ChannelError`."""

import json
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from openclaw import ChannelError, Upload
from openclaw_channel_slack.settings import SlackSettings
from openclaw_messaging.api import http_error, read_limited

Json = dict[str, Any]

MAX_REDIRECTS = 3
_DOMAINS = (".slack.com", ".slack-files.com", ".slack-gov.com")
_TRANSFER = aiohttp.ClientTimeout(total=120)
_BAD_MARKUP = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long")
_TEMPORARY = (
    *("ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable"),
    *("request_timeout", "team_added_to_org", "org_login_required", "update_failed"),
)
_BAD_TOKEN = (
    *("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"),
    "not_allowed_token_type",
)
_ADVICE = {
    "not_in_channel": "invite the bot to that channel with /invite",
    "channel_not_found": "use the channel's id, and invite the bot to it",
    "messages_tab_disabled": "turn on the Messages Tab under App Home",
}


class SlackError(ChannelError):
    """A call that Slack refused. `reason` is Slack's error code."""

    reason = ""


class SlackApi:
    """Calls the Web API, and uploads and downloads files, with one account's tokens."""

    def __init__(self, http: aiohttp.ClientSession, settings: SlackSettings) -> None:
        self._http = http
        self._root = URL(settings.api_root)
        self._bot_token = settings.bot_token.get_secret_value().strip()
        self._app_token = settings.app_token.get_secret_value().strip()
        self._client = AsyncWebClient(
            self._bot_token, settings.api_root, session=http, retry_handlers=[]
        )
        self._client.proxy = None  # It took one from the process's environment; `http` has ours.

    async def call(self, method: str, **arguments: Any) -> Json:
        form = {
            name: json.dumps(value, ensure_ascii=False) if isinstance(value, list | bool) else value
            for name, value in arguments.items()
            if value is not None
        }
        try:
            response = await self._client.api_call(method, data=form)
        except SlackApiError as error:
            raise _to_slack_error(method, error.response, "botToken (xoxb-...)") from None
        return dict(response.data) if isinstance(response.data, dict) else {}

    async def socket_address(self) -> str:
        try:
            response = await self._client.apps_connections_open(app_token=self._app_token)
        except SlackApiError as error:
            raise _to_slack_error(
                "apps.connections.open", error.response, "appToken (xapp-...)"
            ) from None
        return str(response["url"])

    async def upload(self, file: Upload, channel: str, thread: str | None) -> str:
        slot = await self.call(
            "files.getUploadURLExternal", filename=file.name, length=len(file.data)
        )
        async with self._http.post(slot["upload_url"], data=file.data, timeout=_TRANSFER) as sent:
            if not sent.ok:
                raise ChannelError("temporary", f"Slack answered an upload with {sent.status}")
        await self.call(
            "files.completeUploadExternal",
            files=[{"id": slot["file_id"], "title": file.name}],
            channel_id=channel,
            thread_ts=thread,
        )
        return str(slot["file_id"])

    async def download(self, file: Json, limit: int) -> bytes:
        """Download a file. Its sharer may have chosen the address, so each hop is checked."""
        url = URL(file.get("url_private_download") or file.get("url_private") or "")
        headers = {"Authorization": f"Bearer {self._bot_token}"}
        for _ in range(MAX_REDIRECTS + 1):
            if not is_slack_url(url, self._root):
                raise ChannelError("permanent", "it is not stored in Slack")
            async with self._http.get(
                url, headers=headers, allow_redirects=False, timeout=_TRANSFER
            ) as response:
                if target := response.headers.get("Location"):
                    url = url.join(URL(target))
                    continue
                if not response.ok:
                    raise http_error("Slack", response.status)
                # Without the right to read it, the answer is a page to sign in on.
                if response.content_type == "text/html" and file.get("filetype") != "html":
                    raise ChannelError("permanent", "the Slack app lacks the scope files:read")
                return await read_limited(response.content.iter_any(), limit)
        raise ChannelError("permanent", "Slack redirected too often")


def is_slack_url(url: URL, api_root: URL) -> bool:
    if (url.scheme, url.host, url.port) == (api_root.scheme, api_root.host, api_root.port):
        return True
    return url.scheme == "https" and f".{url.host}".endswith(_DOMAINS)


def _to_slack_error(method: str, response: Any, token: str) -> SlackError:
    body = getattr(response, "data", None)  # An answer that is not JSON comes as aiohttp's own.
    body = body if isinstance(body, dict) else {}
    reason = body.get("error", "")
    status = getattr(response, "status_code", None) or response.status
    advice = _ADVICE.get(reason)
    if reason in _BAD_TOKEN:
        advice = f"check {token}"
    elif reason == "missing_scope":
        advice = f"add the scope {body.get('needed')} to the app, and reinstall it"
    why = f"Slack refused {method}: {reason or f'HTTP {status}'}{f'; {advice}' if advice else ''}"
    if not reason or reason in _TEMPORARY or status == 429 or status >= 500:
        wait = response.headers.get("Retry-After", "")
        error = SlackError("temporary", why, retry_after=float(wait) if wait.isdecimal() else None)
    else:
        error = SlackError("markup" if reason in _BAD_MARKUP else "permanent", why)
    error.reason = reason
    return error
