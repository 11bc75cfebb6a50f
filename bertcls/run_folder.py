"""A run's folder: who may write to it, and how a finished model moves in."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bertcls.checkpoints import FINAL, MANIFEST, Checkpoints, differing, drop
from bertcls.errors import UserError
from bertcls.files import write_json

FORMAT_VERSION = 2
MODEL_FORMAT = 2
"""That of `model.configuration_bertcls`, which cannot be imported without transformers."""
PREDICTIONS = "predictions.csv"
RESULTS = "results.json"
REPORT = "report.html"
_LOCK = ".lock"
_OUR_NAMES = (
    "config.json",
    "model.safetensors",
    "tokenizer*.json",
    "README.md",
    PREDICTIONS,
    "pooling.py",
    REPORT,
    "report.md",
    "report-*.svg",
)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other runs out. The system frees the lock when the process dies, however it dies."""
    lock = FileLock(folder / _LOCK, blocking=False)
    existed = folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UserError(f"Another run is using {folder}. Wait for it, or choose another --output_dir.") from None
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Choose another --output_dir.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot delete an open file.
            (folder / _LOCK).unlink()
        lock.release()
        if not existed and not any(folder.iterdir()):
            folder.rmdir()


def claim(checkpoints: Checkpoints, overwrite: bool) -> dict[str, Any] | None:
    """Refuses a folder that holds another run. Returns the results if this very run finished there.

    A finished model stays until its replacement is whole, even under `overwrite`.
    """
    folder, identity = checkpoints.folder, checkpoints.identity
    if (checkpoints.path(FINAL) / RESULTS).exists():
        _publish(checkpoints)

    unfinished = checkpoints.whole()
    if overwrite or (unfinished and not any(differing(each.identity, identity) for each in unfinished)):
        return None
    if unfinished:
        raise _taken(folder, "an unfinished", unfinished[0].identity, identity)
    if results := read_results(folder):
        if differing(results["identity"], identity):
            raise _taken(folder, "a finished", results["identity"], identity)
        for leftover in set(checkpoints.folders()) - set(checkpoints.unmarked()):
            drop(leftover)
        return results
    if foreign := [*checkpoints.unmarked(), *(file for name in (*_OUR_NAMES, RESULTS) for file in folder.glob(name))]:
        raise UserError(
            f"{folder} holds {foreign[0].name}, which this run would replace. "
            "Choose another --output_dir, or add --overwrite."
        )
    return None


def read_results(folder: Path) -> dict[str, Any] | None:
    """None unless a run of ours finished in `folder`."""
    with suppress(OSError, ValueError):
        results = json.loads((folder / RESULTS).read_bytes())
        if isinstance(results, dict) and "identity" in results:
            return results
    return None


def finish(checkpoints: Checkpoints, results: dict[str, Any]) -> None:
    """Completes the final checkpoint with `results`, and moves it into the folder."""
    staged = checkpoints.path(FINAL)
    results["files"] = sorted(file.name for file in staged.glob("[!.]*") if file.name != MANIFEST)
    write_json(staged / RESULTS, results)
    _publish(checkpoints)


def _publish(checkpoints: Checkpoints) -> None:
    """Moves the final checkpoint's files into the folder. After a crash, calling it again finishes the move.

    `results.json` goes first and comes last, so a folder that has one is whole.
    """
    folder, staged = checkpoints.folder, checkpoints.path(FINAL)
    for other in set(checkpoints.folders()) - {staged}:
        drop(other)
    # Files of the run that is being replaced could change how the new tokenizer loads.
    for name in (read_results(folder) or {}).get("files", []):
        (folder / Path(name).name).unlink(missing_ok=True)
    (folder / RESULTS).unlink(missing_ok=True)
    for file in sorted(staged.glob("[!.]*"), key=lambda file: file.name == RESULTS):
        if file.name != MANIFEST:
            file.replace(folder / file.name)
    drop(staged)


def _taken(folder: Path, which: str, theirs: dict[str, Any], ours: dict[str, Any]) -> UserError:
    differences = [
        "the rows or their labels have changed"
        if name == "data"
        else f"{name} was {theirs.get(name, 'not set')} and is now {ours.get(name, 'not set')}"
        for name in differing(theirs, ours)
    ]
    return UserError(
        f"{folder} holds {which} run that differs from this one: {'; '.join(differences)}. "
        "Choose another --output_dir, or add --overwrite to replace it."
    )
