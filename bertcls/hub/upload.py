"""Writing to a model repository on the Hub. The token goes into request headers and nowhere else."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError

from bertcls.errors import UserError
from bertcls.hub.client import (
    HUB_ERRORS,
    LOG_IN,
    TRANSFER,
    causes,
    describe_reply,
    explain,
    is_repo_id,
    patience,
)
from bertcls.log import log

# Creating a repository takes the Hub longer than a look-up.
ACCESS_CHECK = 20.0
GET_TOKEN = f"Make a token with write access at https://huggingface.co/settings/tokens, then {LOG_IN}."


class PushError(UserError):
    """A failure that the same push can get past later, with a better token or a Hub that answers."""


def check_access(repo_id: str, *, public: bool = False, token: str | None = None) -> str:
    """Proves that a push would be accepted, and returns the repository's name with its owner.

    A missing repository is created, which is the only proof of the right to create it. One that
    exists keeps its visibility.
    """
    if not is_repo_id(repo_id):
        raise UserError(
            f"{repo_id!r} cannot name a Hub repository. Use NAME or OWNER/NAME, made of letters, digits, "
            "'-', '_' and '.'."
        )
    with _writing(repo_id, token, ACCESS_CHECK) as api:
        user = api.whoami()["name"]
        repo_id = repo_id if "/" in repo_id else f"{user}/{repo_id}"
        api.create_repo(repo_id, private=not public, exist_ok=True)
        # `exist_ok` also passes for a repository that the token can only read.
        api.auth_check(repo_id, write=True)
        private = api.model_info(repo_id).private
    if not private and not public:
        raise UserError(
            f"{repo_id} exists and is public, so everyone would see the model. Choose another name, "
            "make the repository private on the Hub, or add --public."
        )
    if private and public:
        log.warning(f"{repo_id} exists and stays private despite --public. Its Hub settings can change that.")
    return repo_id


def commit(repo_id: str, files: Mapping[str, Path | bytes], *, obsolete: Collection[str], token: str | None) -> str:
    """Adds `files` and removes any of `obsolete` in one commit, and returns the repository's URL."""
    with _writing(repo_id, token, TRANSFER) as api:
        additions = [CommitOperationAdd(name, content) for name, content in files.items()]
        deletions = [CommitOperationDelete(name) for name in api.list_repo_files(repo_id) if name in obsolete]
        api.create_commit(repo_id, [*additions, *deletions], commit_message="Upload a bertcls classifier")
        return f"{api.endpoint}/{repo_id}"


@contextmanager
def _writing(repo_id: str, token: str | None, seconds: float) -> Iterator[HfApi]:
    """A client whose failures become short messages, cut off from errors that may quote the token."""
    token = (token or get_token() or "").strip()
    if not token:
        raise PushError(f"Pushing to {repo_id} needs a token, and none is set. {GET_TOKEN}")
    if not (token.isascii() and token.isprintable()):
        raise PushError(f"The token holds characters that no Hub token has. {GET_TOKEN}")
    try:
        with patience(seconds):
            yield HfApi(token=token)
    except (*HUB_ERRORS, RuntimeError, ValueError) as error:  # Uploads of large files raise the last two.
        reason = _explain_write(error).replace(token, "***")
        raise PushError(f"Cannot push to {repo_id}. {reason}") from None


def _explain_write(error: Exception) -> str:
    reply = next((cause for cause in causes(error) if isinstance(cause, HfHubHTTPError)), None)
    if reply and reply.response.status_code == 401:
        return f"The Hub does not accept the token (401). {GET_TOKEN}"
    if reply and reply.response.status_code in (403, 404):
        return f"The token may not write there ({describe_reply(reply)}). Check the owner's name. {GET_TOKEN}"
    return explain(error)
