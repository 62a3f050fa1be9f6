"""Say what to use in place of a model that its vendor has retired."""

import re
from collections.abc import Mapping

from openclaw import ModelError

_GONE = re.compile(
    r"not[_ ]found|does not exist|not exist|no longer|deprecated|retired|decommissioned"
    r"|shut down|invalid model|^HTTP (404|410)",
    re.IGNORECASE,
)


def with_successor(error: ModelError, model_id: str, successors: Mapping[str, str]) -> ModelError:
    """Add advice to an error that says a model is gone. `successors` is keyed by patterns."""
    if error.kind == "invalid" and "model" in str(error).lower() and _GONE.search(str(error)):
        for pattern, successor in successors.items():
            if re.fullmatch(pattern, model_id):
                advice = f"{model_id} has been retired; use {successor} instead."
                return ModelError(error.kind, f"{advice} ({error})")
    return error
