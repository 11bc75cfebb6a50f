"""Counts, lists and long texts, as messages and reports write them."""

from collections.abc import Iterable


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "...")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Iterable[str], most: int = 8) -> str:
    """The first few items, for a message."""
    items = [item if len(item) <= 60 else f"{item[:57]}..." for item in items]
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def shorten(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
