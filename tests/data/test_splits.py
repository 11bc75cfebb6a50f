import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bertcls.data.splits import count_repeats, hold_out, sample, text_groups

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
rows = st.lists(st.tuples(st.integers(0, 25), st.integers(0, 5)), min_size=1, max_size=60)


@quick
@given(rows, st.integers(1, 70))
def test_a_sample_is_exact_and_has_every_class_that_fits(rows, size):
    labels = np.array([label for _, label in rows]) - 1
    chosen = sample(labels, size, np.random.default_rng(0))
    assert chosen.sum() == min(size, len(labels))
    assert size < len(set(labels)) or set(labels[chosen]) == set(labels)


@quick
@given(rows, st.floats(0, 1))
def test_equal_texts_stay_together_and_every_class_keeps_a_row(rows, share):
    texts, labels = np.array(rows).T
    groups = text_groups([str(text) for text in texts])
    held = hold_out(labels, groups, int(share * len(rows)), np.random.default_rng(0))
    assert not set(texts[held]) & set(texts[~held])
    assert set(labels[~held]) == set(labels)


@quick
@given(rows)
def test_repeats_and_conflicts_match_a_plain_count(rows):
    texts, labels = np.array(rows).T
    conflicts = sum(len(set(labels[texts == text]) - {0}) > 1 for text in set(texts))
    found = count_repeats(text_groups([str(text) for text in texts]), labels - 1)
    assert found == (len(rows) - len(set(texts)), conflicts)


def test_one_very_common_text_does_not_swamp_the_held_out_rows():
    groups = text_groups(["ok"] * 300 + [str(row) for row in range(700)])
    for seed in range(10):
        assert hold_out(np.arange(1000) % 2, groups, 200, np.random.default_rng(seed)).sum() == 200
