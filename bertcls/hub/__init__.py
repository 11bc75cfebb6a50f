"""Downloads from the Hugging Face Hub and uploads to it. Nothing here imports torch."""

from pathlib import Path


def model_folder(name_or_path: str | Path, cache_dir: str | Path | None = None) -> Path:
    """`models.fetch_model`, without the wait for the Hub's client where the model is on disk."""
    if ((folder := Path(name_or_path).expanduser()) / "config.json").is_file():
        return folder

    from bertcls.hub.models import fetch_model

    return fetch_model(name_or_path, cache_dir=cache_dir)
