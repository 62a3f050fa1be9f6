"""The files by which a gateway tells that an import is still to be done."""

UPSTREAM_CONFIG = "openclaw.json"
JOURNAL = "imported.json"
