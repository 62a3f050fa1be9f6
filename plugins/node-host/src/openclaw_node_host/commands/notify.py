"""`system.notify`. The text is handed over as arguments or variables, never inside a script."""

from html import escape
from typing import Any, Literal

from pydantic import Field

from openclaw import Host, RpcError, Value
from openclaw_node_host.commands import programs

SECONDS = 15

_URGENCY = {"passive": "low", "active": "normal", "timeSensitive": "critical"}
_APPLESCRIPT = """\
on run argv
display notification (item 2 of argv) with title (item 1 of argv)
end run"""
# A toast needs the id of an installed program, so it goes out as PowerShell's.
_POWERSHELL = (
    "$ErrorActionPreference = 'Stop'; "
    "$m = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, "
    "ContentType = WindowsRuntime]; "
    "$x = $m::GetTemplateContent('ToastText02'); $t = $x.GetElementsByTagName('text'); "
    "$t.Item(0).InnerText = [string]$env:NOTICE_TITLE; "
    "$t.Item(1).InnerText = [string]$env:NOTICE_BODY; "
    "$m::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}"
    r"\WindowsPowerShell\v1.0\powershell.exe')"
    ".Show([Windows.UI.Notifications.ToastNotification]::new($x))"
)
_ASK_FOR_SERVER = (
    *("dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.Notifications"),
    *("/org/freedesktop/Notifications", "org.freedesktop.Notifications.GetServerInformation"),
)


class NotifyParams(Value):
    title: str = Field(default="", max_length=200)
    body: str = Field(default="", max_length=4000)
    priority: Literal["passive", "active", "timeSensitive"] = "active"


async def is_available(host: Host) -> bool:
    argv, _ = _command("", "", "normal")
    if not await programs.find(host, argv[0]):
        return False
    if argv[0] != "notify-send":
        return True
    if not _has_any(host, "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"):
        return False
    if await programs.find(host, _ASK_FOR_SERVER[0]):
        return await programs.succeeds(host, _ASK_FOR_SERVER)
    return _has_any(host, "DISPLAY", "WAYLAND_DISPLAY")


async def notify(host: Host, params: NotifyParams) -> dict[str, Any]:
    if not (params.title + params.body).strip():
        raise RpcError("a notification needs a title or a body")
    title = params.title.strip() or "OpenClaw"
    argv, env = _command(title, params.body, _URGENCY[params.priority])
    done = await programs.run(host, argv, SECONDS, env=env)
    if done.code != 0:
        raise RpcError(f"the notification was not shown: {done.failure_reason}", code="UNAVAILABLE")
    return {"ok": True}


def _command(title: str, body: str, urgency: str) -> tuple[list[str], dict[str, str]]:
    if programs.SYSTEM == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, "--", title, body], {}
    if programs.SYSTEM == "win32":
        argv = ["powershell.exe", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]
        return argv, {"NOTICE_TITLE": title, "NOTICE_BODY": body}
    # notify-send reads backslash escapes in the body, and the desktop then reads markup in it.
    body = escape(body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=OpenClaw", f"--urgency={urgency}", "--", title, body], {}


def _has_any(host: Host, *variables: str) -> bool:
    return any(map(host.env.get, variables))
