"""Converts between WhatsApp's JIDs and the ids that the config and the host use.

A person is `+15550100123`, or `9001@lid` while WhatsApp hides their number.
A group is `120363041234567890@g.us`.
"""

import re
import unicodedata

PHONES = "s.whatsapp.net"
LIDS = "lid"
GROUPS = "g.us"


def normalise(typed: str) -> str:
    # A number copied from an address book carries invisible marks of text direction.
    visible = "".join(each for each in typed if unicodedata.category(each) != "Cf")
    text = visible.strip().lower().removeprefix("whatsapp:")
    user, _, server = text.partition("@")
    if server:
        return id_of(re.split("[.:]", user)[0], server)  # What follows names one of their devices.
    digits = re.sub(r"[\s().\u2010-\u2015-]", "", text).removeprefix("+").removeprefix("00")
    return f"+{digits}" if digits.isdecimal() else text


def id_of(user: str, server: str) -> str:
    return f"+{user.removeprefix('+')}" if server in (PHONES, "c.us") else f"{user}@{server}"


def split_id(id: str) -> tuple[str, str] | None:
    """Return the user and server of a chat that can be written to."""
    if re.fullmatch(r"\+[1-9][0-9]{5,14}", id):
        return id[1:], PHONES
    found = re.fullmatch(r"([0-9-]+)@(lid|g\.us)", id)
    return (found[1], found[2]) if found else None
