"""`approvals` in the config."""

from pydantic import PositiveFloat

from openclaw import Settings


class ApprovalSettings(Settings):
    at = "approvals"

    timeout_seconds: PositiveFloat = 1800
