"""From a model's name or path to a folder on disk, so that loading it never touches the network."""

import json
from collections.abc import Collection
from pathlib import Path

from huggingface_hub import HfApi, constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils import filter_repo_objects

from bertcls.errors import UserError
from bertcls.hub.client import FIRST_CONTACT, HUB_ERRORS, TRANSFER, explain, is_hub_id, patience
from bertcls.hub.file_names import TOKENIZER_FILES, VOCABULARY_FILES
from bertcls.log import log

__all__ = ["fetch_model", "is_hub_id"]

CONFIG = "config.json"
# In order of preference: the single file, the index of shards, the shards.
WEIGHT_FORMATS = (
    ("model.safetensors", "model.safetensors.index.json", "model*-of-*.safetensors"),
    ("pytorch_model.bin", "pytorch_model.bin.index.json", "pytorch_model-*-of-*.bin"),
)


def fetch_model(
    name_or_path: str | Path,
    *,
    cache_dir: str | Path | None = None,
    weights: bool = True,
) -> Path:
    """A local folder as it is, or the folder in the cache that holds a Hub model's latest commit.

    The Hub is asked even when the model is cached, because it may have been pushed again. The cached
    copy stands in only when the Hub gives no answer about it.
    """
    if not is_hub_id(name_or_path):
        return _local_folder(Path(name_or_path).expanduser())
    name = str(name_or_path)
    cache = Path(cache_dir or constants.HF_HUB_CACHE).expanduser()
    cached = _cached_snapshot(name, cache)
    usable = cached if cached and _is_complete(cached, weights) else None

    try:
        # With nothing to fall back on, a slow mirror is worth a longer wait.
        with patience(FIRST_CONTACT if usable else constants.DEFAULT_REQUEST_TIMEOUT):
            info = HfApi().model_info(name, revision="main")
    except HUB_ERRORS as error:
        if not usable:
            state = "only partly" if cached else "not"
            raise UserError(
                f"The model {name} is not a local folder and is {state} in the cache. {explain(error)}"
            ) from None
        if not constants.is_offline_mode():
            log.warning(f"Using the cached copy of {name}, which may be out of date. {explain(error)}")
        return usable

    files = _needed_files(name, [file.rfilename for file in info.siblings or []], weights)
    try:
        with patience(TRANSFER):
            paths = [hf_hub_download(name, file, revision=info.sha, cache_dir=cache) for file in files]
            if not cached or cached.name != info.sha:
                # This points the cache's `main` at the new commit. Coming last, it lets a broken
                # download leave the older copy usable offline.
                hf_hub_download(name, CONFIG, cache_dir=cache)
    except HUB_ERRORS as error:
        raise UserError(f"The model {name} could not be downloaded. {explain(error)}") from None
    return Path(paths[0]).parent


def _local_folder(folder: Path) -> Path:
    if not folder.is_dir():
        found = "is a file" if folder.exists() else "does not exist"
        raise UserError(
            f"{folder} {found}. Give a model's folder, or its name on the Hub, such as google-bert/bert-base-uncased."
        )
    if not (folder / CONFIG).is_file():
        raise UserError(f"{folder} holds no {CONFIG}. Give the folder of a saved model or a finished run.")
    return folder


def _needed_files(name: str, offered: Collection[str], weights: bool) -> list[str]:
    """Repositories often hold the same weights in five formats, and one is enough."""
    if CONFIG not in offered:
        raise UserError(f"{name} on the Hub has no {CONFIG}. Choose a model in the transformers format.")
    patterns = [CONFIG, *TOKENIZER_FILES]
    if weights:
        formats = [names for names in WEIGHT_FORMATS if any(file in offered for file in names)]
        if not formats:
            raise UserError(
                f"{name} on the Hub has neither model.safetensors nor pytorch_model.bin. "
                "Choose a model with PyTorch weights."
            )
        patterns += formats[0]
    return list(filter_repo_objects(offered, allow_patterns=patterns, ignore_patterns="*/*"))


def _cached_snapshot(name: str, cache: Path) -> Path | None:
    config = try_to_load_from_cache(name, CONFIG, cache_dir=cache)
    return Path(config).parent if isinstance(config, str) else None


def _is_complete(snapshot: Path, weights: bool) -> bool:
    """Judged by the files themselves: transformers caches only those it reads, and no list of the rest."""
    if not any((snapshot / file).is_file() for file in VOCABULARY_FILES):
        return False
    return not weights or _has_weights(snapshot)


def _has_weights(snapshot: Path) -> bool:
    for single, index, _ in WEIGHT_FORMATS:
        if (snapshot / single).is_file():
            return True
        if (snapshot / index).is_file():
            shards = json.loads((snapshot / index).read_bytes())["weight_map"].values()
            return all((snapshot / shard).is_file() for shard in set(shards))
    return False
