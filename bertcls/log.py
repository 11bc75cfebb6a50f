"""Notes on progress. They go to standard error, so that standard output holds results alone."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm


class _StandardError(logging.Handler):
    """Writes above any progress bar, and to whatever `sys.stderr` is at the time."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


log = logging.getLogger("bertcls")
log.addHandler(_StandardError())
log.setLevel(logging.INFO)
log.propagate = False


def progress_bar(title: str, total: int | None, unit: str, done: int = 0, hidden: bool = False) -> "tqdm":
    """Shows the time left once the work proves slow, and redraws seldom when it goes to a file."""
    from tqdm import tqdm

    return tqdm(
        desc=title,
        total=total,
        unit=unit,
        initial=done,
        leave=False,
        delay=0 if unit == "step" else 1,
        mininterval=0.2 if sys.stderr.isatty() or sys.stdout.isatty() else 30,  # accelerate pipes the former.
        maxinterval=30,
        smoothing=0.02,
        dynamic_ncols=True,
        disable=hidden or not log.isEnabledFor(logging.INFO),
    )


@contextmanager
def silenced(silent: bool = True) -> Iterator[None]:
    """For processes that would only repeat what the main one says."""
    level = log.level
    log.setLevel(logging.ERROR if silent else level)
    try:
        yield
    finally:
        log.setLevel(level)


@contextmanager
def progress_bars_off(library_logging: ModuleType) -> Iterator[None]:
    """Takes the `logging` module of transformers or of datasets."""
    enabled = library_logging.is_progress_bar_enabled()
    library_logging.disable_progress_bar()
    try:
        yield
    finally:
        if enabled:
            library_logging.enable_progress_bar()


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Silences load reports and bars. What they could tell of, such as missing weights, we check ourselves."""
    from transformers.utils import logging as transformers_logging

    verbosity = transformers_logging.get_verbosity()
    if "TRANSFORMERS_VERBOSITY" not in os.environ:
        transformers_logging.set_verbosity_error()
    try:
        with progress_bars_off(transformers_logging), warnings.catch_warnings(action="ignore", category=FutureWarning):
            yield
    finally:
        transformers_logging.set_verbosity(verbosity)
