"""The error that users can fix themselves."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake in input or settings. The message gives what was wanted, what was found and the fix.

    The command line prints it without a traceback and exits with 2.
    """


def did_you_mean(name: str, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the nearest choice, with a leading space; empty if none is near."""
    nearest = get_close_matches(name, list(choices), n=1)
    return f" Did you mean {prefix}{nearest[0]}?" if nearest else ""


class Interrupted(KeyboardInterrupt):
    """A signal stopped a run at a point from which it can go on."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Stopped. Run the same command again to resume.")
        self.signal_number = signal_number
