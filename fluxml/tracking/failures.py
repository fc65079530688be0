"""Why something has not reached the tracking store, and whether trying again can help."""

import re

from fluxml.errors import InputError, StorageError
from fluxml.tracking.store import tracking_uri

# MLflow's codes for a request that is wrong in itself, or is about something that has been deleted.
HOPELESS = ("INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST")
REFUSALS = (400, 401, 403, 404)


class StoreAway(StorageError):
    """The store does not answer, or has no room. The request may succeed later."""


class StoreRefuses(StoreAway):
    """The store has answered no. Waiting will not help, but its administrator can."""


class Rejected(StorageError):
    """The request can never succeed."""


def explained(failure: Exception) -> StorageError:
    """The kind of a failure in the sender. What is not known to be hopeless is kept for later."""
    if isinstance(failure, StorageError):
        return failure
    from mlflow.exceptions import MlflowException

    reason = _reason(failure)
    if isinstance(failure, MlflowException):
        if failure.error_code in HOPELESS or "error code 413" in failure.message:
            return Rejected(reason)
        is_refusal = (
            failure.get_http_status_code() in REFUSALS and failure.error_code != "RESOURCE_ALREADY_EXISTS"
        )
        return StoreRefuses(reason) if is_refusal else StoreAway(reason)
    if isinstance(failure, InputError):
        return StoreRefuses(reason)
    if isinstance(failure, OSError):
        too_large = getattr(getattr(failure, "response", None), "status_code", None) == 413
        return Rejected(reason) if too_large else StoreAway(reason)
    if isinstance(failure, ValueError | TypeError | LookupError):
        return Rejected(reason)
    return StoreAway(reason)


def _reason(failure: Exception) -> str:
    """One line. Of an error that quotes its causes, that is the innermost."""
    text = " ".join(str(failure).split()) or type(failure).__name__
    if cause := re.search(r"\[Errno -?\d+\] ([\w ]+)|too many (\d+ error responses)|(Read timed out)", text):
        text = f"{tracking_uri()}: {cause[cause.lastindex or 0]}"
    return text.partition(" [SQL:")[0][:400].rstrip(". ")
