"""Seeded, stratified choices of rows. Each is a (rows,) bool mask, so the rows keep their order."""

from collections.abc import Sequence

import numpy as np


def text_groups(texts: Sequence[str]) -> np.ndarray:
    """(rows,) ids below `rows` that equal texts share, outer spaces aside. Each blank text has its own."""
    first: dict[str, int] = {}
    ids = (first.setdefault(text.strip(), row) if text else row for row, text in enumerate(texts))
    return np.fromiter(ids, np.int64, len(texts))


def count_repeats(groups: np.ndarray, labels: np.ndarray) -> tuple[int, int]:
    """The rows that repeat an earlier text, and the texts that have more than one label."""
    repeats = len(groups) - np.count_nonzero(np.bincount(groups))
    groups, labels = groups[labels >= 0], labels[labels >= 0]
    one_label = np.zeros(groups.max(initial=0) + 1, np.int64)
    one_label[groups] = labels
    return int(repeats), len(np.unique(groups[labels != one_label[groups]]))


def sample(labels: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Exactly `size` rows, or all. Every class gets a row if `size` allows it."""
    if size >= len(labels):
        return np.ones(len(labels), bool)
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    quotas = _share_out(counts, size, rng)
    if size >= len(counts):
        for starved in np.flatnonzero(quotas == 0):
            quotas[np.argmax(quotas)] -= 1
            quotas[starved] = 1
    order = rng.permutation(len(labels))
    chosen = np.zeros(len(labels), bool)
    chosen[order] = _running_totals(classes[order], np.ones(len(labels), np.int64)) <= quotas[classes[order]]
    return chosen


def hold_out(labels: np.ndarray, groups: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """About `size` rows, in whole groups. Every class keeps a row outside them.

    scikit-learn's `StratifiedGroupKFold` loops over the groups in Python and refuses tiny classes.
    """
    _, first_row, groups, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    group_class = labels[first_row]
    quotas = _share_out(np.bincount(labels), size, rng)[group_class]

    # Groups are drawn in random order, except that one which could swamp its class's share comes last.
    order = rng.permutation(len(sizes))
    bulky = sizes > np.maximum(quotas / 2, 1)
    order = order[np.argsort(bulky[order], kind="stable")]
    last_of_class = np.zeros(labels.max() + 1, np.int64)
    np.maximum.at(last_of_class, labels, np.argsort(order)[groups])
    order = np.delete(order, last_of_class[np.unique(labels)])

    totals = _running_totals(group_class[order], sizes[order])
    first_of_class = (totals == sizes[order]) & (quotas[order] > 0)
    held = np.zeros(len(sizes), bool)
    held[order] = (totals <= quotas[order]) | first_of_class
    return held[groups]


def _share_out(counts: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Whole numbers in proportion to `counts` that add up to `size`; the largest remainders round up."""
    quotas, remainders = np.divmod(counts * size, counts.sum())
    quotas[np.lexsort((rng.random(len(counts)), -remainders))[: size - quotas.sum()]] += 1
    return quotas


def _running_totals(classes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each item, its size plus the sizes of the earlier items of its class."""
    by_class = np.argsort(classes, kind="stable")
    per_class = np.bincount(classes, weights=sizes).astype(np.int64)
    totals = np.empty_like(sizes)
    totals[by_class] = np.cumsum(sizes[by_class]) - (np.cumsum(per_class) - per_class)[classes[by_class]]
    return totals
