"""Notes on progress. They go to standard error, so that standard output holds results alone."""

import logging
import sys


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
