"""Making the gateway a linked device, by QR code or by pairing code."""

import asyncio
from collections.abc import Callable

from openclaw import ChannelError, ChannelLink
from openclaw_channel_whatsapp.client import NeonizeClient
from openclaw_channel_whatsapp.ids import PHONES, normalise, split_id
from openclaw_channel_whatsapp.library import NeonizeError

# The first QR code lasts 60 s and each later one 20 s. No event says that the last has run out.
QR_SECONDS = 70
LINK_STEPS = "On the phone, open WhatsApp > Settings > Linked devices > Link a device"


class DeviceLinker:
    """Holds the owner's request to link, and shows them the current code."""

    def __init__(self, link: ChannelLink) -> None:
        self.requested = asyncio.Event()
        self._link = link
        self._number: str | None = None
        self._qr = self._code = ""
        self._cancel_expiry: Callable[[], None] = lambda: None

    def request(self, phone: str | None) -> None:
        parts = split_id(normalise(phone)) if phone else None
        if phone and not (parts and parts[1] == PHONES):
            example = "give the number with its country code, such as +15550100123"
            raise ChannelError("permanent", f"{phone!r} cannot be linked; {example}")
        if (number := parts[0] if parts else None) != self._number:
            self._number, self._code = number, ""
        self.requested.set()

    def restart_timer(self, on_expiry: Callable[[], object], qr: str = "") -> None:
        self._cancel_expiry()
        self._qr, self._cancel_expiry = qr, self._link.host.clock.call_later(QR_SECONDS, on_expiry)

    async def show(self, client: NeonizeClient | None) -> None:
        if not (client and self._qr):  # A pairing code too can be had only after the first QR.
            self._link.needs_login("Asking WhatsApp for a code")
        elif number := self._number:
            try:
                self._code = self._code or await client.call(lambda it: it.PairPhone(number, True))
            except NeonizeError as error:
                raise ChannelError("permanent", f"WhatsApp gave no pairing code: {error}") from None
            steps = f"{LINK_STEPS} > Link with phone number instead, and type the code."
            self._link.needs_login(steps, code=self._code)
        else:
            self._link.needs_login(f"{LINK_STEPS}, and scan the code.", qr=self._qr)

    def end(self) -> None:
        self._cancel_expiry()
        self.requested.clear()
        self._number, self._qr, self._code = None, "", ""
