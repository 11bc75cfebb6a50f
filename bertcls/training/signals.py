"""Ctrl-C and SIGTERM, put off until the work can be saved."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from bertcls.errors import Interrupted
from bertcls.training import processes

ECHO_SECONDS = 1.0
"""A launcher passes on the Ctrl-C that its processes got already. That is not a second one."""

_received: list[tuple[int, float]] = []
_may_raise = threading.Event()


def received() -> int:
    """The number of the signal that asked this process to stop, or 0."""
    return _received[0][0] if _received else 0


def stop_if_asked() -> None:
    """Raises `Interrupted` in all processes if any got a signal. All must call it at the same point."""
    if number := max(processes.gather(received())):
        raise Interrupted(number)


@contextmanager
def deferred() -> Iterator[None]:
    """Inside, a signal is only noted for `stop_if_asked`. A second Ctrl-C stops at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = {number: signal.signal(number, _note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        _received.clear()
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def immediate() -> Iterator[None]:
    """For work that can be dropped halfway. Several processes still wait, as they must all stop at one point."""
    try:
        if processes.count() == 1:
            _may_raise.set()
            stop_if_asked()
        yield
    finally:
        _may_raise.clear()


def _note(number: int, frame: FrameType | None) -> None:
    if number == signal.SIGINT and _received and time.monotonic() - _received[0][1] > ECHO_SECONDS:
        raise KeyboardInterrupt
    _received.append((number, time.monotonic()))
    if _may_raise.is_set():
        _may_raise.clear()
        raise Interrupted(number)
