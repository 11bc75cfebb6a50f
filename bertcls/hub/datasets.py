"""Data sets from the Hub, or from the cache when the Hub gives no answer."""

from pathlib import Path
from typing import TYPE_CHECKING

from huggingface_hub import HfApi, constants

from bertcls.errors import UserError
from bertcls.hub.client import FIRST_CONTACT, HUB_ERRORS, TRANSFER, explain, is_hub_id, patience
from bertcls.log import log

if TYPE_CHECKING:
    from datasets import DatasetDict

LOCAL_DATA = "Local data works too: give `bertcls train` a file, or a recipe a folder with --data_dir."


def load_hub_dataset(repo_id: str, cache_dir: str | Path | None = None) -> "DatasetDict":
    """Every split of a data set. Only data files are read: `datasets` refuses loading scripts.

    One short request comes first, because `load_dataset` retries an unreachable Hub with back-off.
    """
    # Without an owner, a name such as "csv" makes `load_dataset` read the working directory.
    if "/" not in repo_id or not is_hub_id(repo_id):
        raise UserError(
            f"{repo_id} is neither a file nor the name of a data set on the Hub, such as fancyzhx/ag_news. "
            "Check the path."
        )
    cache = str(cache_dir) if cache_dir else None
    try:
        with patience(FIRST_CONTACT):
            commit = HfApi().dataset_info(repo_id).sha
    except HUB_ERRORS as error:
        return _load_cached(repo_id, cache, explain(error))

    from datasets import load_dataset

    try:
        with patience(TRANSFER):
            # Naming the commit also spares a request to the data set viewer, which mirrors lack.
            return load_dataset(repo_id, revision=commit, cache_dir=cache)
    except Exception as error:  # A stranger's repository fails in many ways, with no common base class.
        raise UserError(f"The data set {repo_id} did not load. {explain(error)} {LOCAL_DATA}") from None


def _load_cached(repo_id: str, cache: str | None, reason: str) -> "DatasetDict":
    from datasets import config, load_dataset

    # `load_dataset` has no argument that keeps it off the network.
    was_offline, config.HF_HUB_OFFLINE = config.HF_HUB_OFFLINE, True
    try:
        splits = load_dataset(repo_id, cache_dir=cache)
    except (OSError, ValueError):
        raise UserError(f"{repo_id} is neither a file nor a data set within reach. {reason} {LOCAL_DATA}") from None
    finally:
        config.HF_HUB_OFFLINE = was_offline
    if not constants.is_offline_mode():
        log.warning(f"Using the cached copy of {repo_id}, which may be out of date. {reason}")
    return splits
