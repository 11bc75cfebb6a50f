"""What every call to the Hub shares: a limit on waiting, and plain words for a failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from huggingface_hub import constants, get_session
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    HTTPError,
    OfflineModeIsEnabled,
    RepositoryNotFoundError,
)
from huggingface_hub.utils import hf_raise_for_status, validate_repo_id

# Seconds of silence after which the Hub counts as unreachable: at first contact, and once files move.
FIRST_CONTACT = 4.0
TRANSFER = 120.0
LONGEST_WAIT = 86_400.0
"""`HF_HUB_ETAG_TIMEOUT` may be set to years behind a slow mirror, and past 24 days the client's connect overflows."""

# A proxy or a network's sign-in page answers with HTML where the client expects JSON.
HUB_ERRORS = (HTTPError, OSError, JSONDecodeError)
LOG_IN = "run `hf auth login` or set HF_TOKEN"


def is_repo_id(name: str) -> bool:
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return True


def is_hub_id(name_or_path: str | Path) -> bool:
    """Whether a name is to be looked up on the Hub. Whatever is on disk under that name comes first."""
    return is_repo_id(str(name_or_path)) and not Path(name_or_path).exists()


@contextmanager
def patience(seconds: float) -> Iterator[None]:
    """Bounds the client's waits inside the block.

    Left alone, most of its calls have no timeout and no argument for one, and it sleeps through
    rate limits for minutes at a time.
    """

    def limit_silence(request: Any) -> None:
        limits = request.extensions["timeout"]
        request.extensions["timeout"] = {phase: min(limit or seconds, LONGEST_WAIT) for phase, limit in limits.items()}

    def refuse_to_wait(response: Any) -> None:
        if response.status_code == 429 or (response.is_error and "Retry-After" in response.headers):
            hf_raise_for_status(response)

    hooks = get_session().event_hooks
    hooks["request"].append(limit_silence)
    hooks["response"].append(refuse_to_wait)
    try:
        yield
    finally:
        hooks["request"].remove(limit_silence)
        hooks["response"].remove(refuse_to_wait)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error and those behind it, since the client wraps the telling one in general ones."""
    while error is not None:
        yield error
        error = error.__cause__


def explain(error: BaseException) -> str:
    """What went wrong and the fix, without the client's request ids, URLs and headers."""
    for cause in causes(error):
        if isinstance(cause, OfflineModeIsEnabled):
            return "Offline mode is on: unset HF_HUB_OFFLINE to use the Hub."
        if isinstance(cause, HfHubHTTPError):
            return _explain_reply(cause)
        if isinstance(cause, HTTPError | JSONDecodeError):
            host = urlsplit(constants.ENDPOINT).hostname
            return f"The Hub at {host} is unreachable: check the network, or set HF_ENDPOINT to a mirror."
    return " ".join(str(error).split()).rstrip(".") + "."


def _explain_reply(error: HfHubHTTPError) -> str:
    status = error.response.status_code
    if isinstance(error, GatedRepoError):
        return f"It is gated: ask for access on its Hub page, then {LOG_IN}."
    if isinstance(error, RepositoryNotFoundError) or status == 404:
        return f"The Hub shows nothing of that name: check the spelling, and if it is private, {LOG_IN}."
    if status == 401:
        return f"The Hub does not accept the token (401): {LOG_IN}."
    if status == 429:
        return "The Hub limits the rate of requests (429): wait a few minutes."
    if status >= 500:
        return f"The Hub has a fault of its own ({status}): try again later."
    return f"The Hub refuses the request ({describe_reply(error)})."


def describe_reply(error: HfHubHTTPError) -> str:
    """The status and the start of the Hub's own words, which name such causes as a full storage quota."""
    words = " ".join((error.server_message or error.response.reason_phrase).split())
    return f"{error.response.status_code}: {words[:200].rstrip('.')}"
