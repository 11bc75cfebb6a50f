"""Any number of tags a text. A label is a row of booleans, one for each name."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, repeat
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from scipy.special import expit, log_expit, logit

from bertcls.data import tags
from bertcls.data.labels import NO_LABEL, LabelCells, Labels, label_key
from bertcls.errors import UserError
from bertcls.log import log
from bertcls.tasks.base import Encoded, Layer, Metric, Task, exactly_right
from bertcls.wording import counted, listing

THRESHOLDS = np.arange(2, 99, 2) / 100
BORROWED_ROWS = 30
"""A tag's threshold leans on that of all tags as if they were this many rows of its own."""
MOST_CELLS = 2_000_000_000


def _f1(answers: np.ndarray, labels: np.ndarray, axis: int | None) -> tuple[Any, Any]:
    """And whether the tag occurs on either side."""
    both = np.count_nonzero(answers, axis) + np.count_nonzero(labels, axis)
    return 2 * np.count_nonzero(answers & labels, axis) / np.maximum(both, 1), both > 0


def micro_f1(answers: np.ndarray, labels: np.ndarray) -> float:
    return float(_f1(answers, labels, None)[0])


def macro_f1(answers: np.ndarray, labels: np.ndarray) -> float:
    """Over the tags that occur on either side."""
    scores, occurs = _f1(answers, labels, 0)
    return float(scores.sum() / max(1, occurs.sum()))


class MultiLabel(Task):
    name = "multi_label"
    problem_type = "multi_label_classification"
    sign = "rows have several tags"
    metrics: ClassVar = {
        "macro_f1": Metric("macro-F1", macro_f1),
        "micro_f1": Metric("micro-F1", micro_f1),
        "accuracy": Metric("exact match", exactly_right),
    }
    constant_title = "Most common set of tags"

    @classmethod
    def fits(cls, cells: LabelCells, class_names: Mapping[str, str]) -> bool:
        filled = [value for value in cells.values if label_key(value) not in ("", tags.WITHHELD)]
        if cells.of_tag_columns:
            return tags.as_classes(cells) is None
        if filled and all(tags.as_list(value) is not None for value in filled):
            return True
        named = {*class_names, *cells.class_names}
        decimals = any(re.fullmatch(r"\s*\d+,0\d+\s*", value) for value in filled)
        return not decimals and not named.issuperset(filled) and bool(tags.separators_in(cells))

    @classmethod
    def found_in(cls, cells: LabelCells, class_names: Mapping[str, str]) -> Self:
        widths = {
            len(tags.as_marks(value) or []) for value in cells.values if label_key(value) not in ("", tags.WITHHELD)
        }
        if by_position := len(widths) == 1 and 0 not in widths and not cells.of_tag_columns:
            class_names = class_names or {str(at): str(at) for at in range(max(widths))}
        plain = replace(cells, values=["" if tags.as_list(value) is not None else value for value in cells.values])
        present = [each for each in "|;；、,，" if any(each in value for value in plain.values)]
        separators = tags.separators_in(plain) or "".join(present[:1]) or tags.separators_in(plain, " ") or ",;|"
        found = Labels.found_in(_one_by_one(cells, separators, by_position)[0], class_names)
        return cls(
            found.names, {"label_aliases": found.aliases, "tag_separators": separators, "tags_by_position": by_position}
        )

    def encode(self, cells: LabelCells) -> Encoded:
        """A blank cell has no tag. Rows are stratified by their rarest one."""
        classes = Labels(self.names, self.config.get("label_aliases", {}))
        known = set(map(label_key, [*classes.names, *classes.aliases]))
        separators = self.config.get("tag_separators") or ""
        unused = "".join(each for each in tags.SEPARATORS if not any(each in name for name in known))
        withheld = np.array([label_key(value) == tags.WITHHELD for value in cells.values], bool) | cells.withheld
        single, owners = _one_by_one(cells, separators + unused, self.config.get("tags_by_position", False), known)
        ids, names = classes.encode(single)
        classes.refuse_mismatch(single, ids)
        if len(cells.codes) * len(names) > MOST_CELLS:
            raise UserError(f"Rows times tags may be {MOST_CELLS:,}, but {cells.where} has more. Merge rare tags.")
        labels = np.zeros((len(cells.codes), len(names)), bool)
        labels[owners, ids] = True
        by_rarity = np.argsort(labels.sum(axis=0), kind="stable")
        strata = np.column_stack([labels[:, by_rarity], np.ones(len(labels), bool)]).argmax(axis=1)
        return Encoded(labels, np.where(withheld[cells.codes], NO_LABEL, strata), names)

    def counts(self, labels: np.ndarray, names: Sequence[str]) -> dict[str, int]:
        return dict(zip(names, labels.sum(axis=0).tolist(), strict=True))

    def check_training(self, labels: np.ndarray, where: str) -> None:
        if len(self.names) < 2 or (labels == labels[:1]).all():
            raise UserError(
                f"Training needs at least two tags, and rows that differ in them, but {where} has "
                f"{listing(self.names) or 'none'}. Check --label_column, or set --task single_label."
            )
        if absent := [name for name, count in self.counts(labels, self.names).items() if not count]:
            log.warning(f"These tags have no training row, so the model cannot learn them: {listing(absent)}.")
        log.info(f"{len(self.names):,} tags: {listing(self.names)}.")
        if bare := int((~labels.any(axis=1)).sum()):
            log.info(f"Kept {counted(bare, 'row')} with no tag, as examples of texts that have none.")

    def known_part(self, labels: np.ndarray, training: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return ~self.beyond_the_model(labels), labels[:, : len(self.names)]

    def beyond_the_model(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, len(self.names) :].sum(axis=1) > 0

    def weights(self, labels: np.ndarray, power: float) -> np.ndarray:
        """Of the rows that have the tag."""
        return np.exp(-power * self.starting_bias(labels))

    def starting_bias(self, labels: np.ndarray) -> np.ndarray:
        """Each tag's log-odds. From zero, the first steps would go on learning that most tags are absent."""
        return logit((labels.sum(axis=0) + 0.5) / (len(labels) + 1))

    def memberships(self, labels: np.ndarray) -> Any:
        return labels.astype(np.float32)

    def tuning(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        """The thresholds with the best F1. Of equal ones, the middle."""
        probabilities, rows = expit(logits), labels.sum(axis=0)
        curves = np.array([_f1(probabilities >= threshold, labels, 0)[0] for threshold in THRESHOLDS])
        # Macro-F1 alone would not mind false alarms of the tags that these rows lack.
        micro = np.array([micro_f1(probabilities >= threshold, labels) for threshold in THRESHOLDS])
        common = (micro + curves.sum(axis=1) / max(1, np.count_nonzero(rows))) / 2
        merit = rows[:, None] * curves.T + BORROWED_ROWS * common
        best = [THRESHOLDS[np.isclose(own, own.max())] for own in merit]
        return {"thresholds": [float(own[len(own) // 2]) for own in best]}

    def linear_heads(
        self, features: np.ndarray, labels: np.ndarray, strengths: Sequence[float], weights: np.ndarray | None
    ) -> Iterator[Layer]:
        from bertcls.tasks.linear import NEVER, logistic_fits

        def of_tag(has: np.ndarray, weight: float) -> Iterator[Layer]:
            if has.all() or not has.any():
                return repeat(
                    (np.zeros((1, features.shape[1])), np.array([-NEVER if has.any() else NEVER])), len(strengths)
                )
            return (
                (fit.coef_, fit.intercept_) for fit in logistic_fits(features, has, strengths, np.where(has, weight, 1))
            )

        paths = map(of_tag, labels.T, np.ones(len(self.names)) if weights is None else weights)
        for layers in zip(*paths, strict=True):
            yield np.concatenate([layer[0] for layer in layers]), np.concatenate([layer[1] for layer in layers])

    def constant(self, labels: np.ndarray) -> Any:
        kinds, rows = np.unique(labels, axis=0, return_counts=True)
        return kinds[rows.argmax()] if len(rows) else np.zeros(labels.shape[1], bool)

    def baseline(self, known: Any, labels: np.ndarray, new: Any) -> np.ndarray:
        """Balanced weights stand in for tuned thresholds."""
        from bertcls.tasks import linear

        if (most := linear.MAX_SVM_WORK // len(self.names)) < len(labels):
            log.info(f"With {len(self.names):,} tags, the TF-IDF baseline learns from {most:,} rows.")
            rows = np.random.default_rng(0).choice(len(labels), most, replace=False)
            known, labels = known[rows], labels[rows]
        answers = np.tile(labels[0], (new.shape[0], 1))
        for tag in np.flatnonzero(labels.any(axis=0) & ~labels.all(axis=0)):
            answers[:, tag] = linear.svm(known, labels[:, tag], C=0.1, class_weight="balanced").predict(new)
        return answers

    @property
    def thresholds(self) -> np.ndarray:
        return np.array(self.config.get("thresholds") or [0.5] * len(self.names))

    def decide(self, logits: np.ndarray) -> np.ndarray:
        return expit(logits) >= self.thresholds

    def confidence(self, logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """That every tag is decided rightly."""
        return np.exp(log_expit(np.where(answers, logits, -logits)).sum(axis=1))

    def margins(self, logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return ((logits - logit(self.thresholds)) * np.where(answers, 1, -1)).min(axis=1)

    def direction(self, logits: np.ndarray, label: Any = None) -> np.ndarray:
        """The log-odds of the tags given, or against the nearest if none is. Of a mistake, of the wrong decisions."""
        given = self.decide(logits).astype(float)
        if label is not None and (wrong := given - label[: len(given)]).any():
            return wrong
        return given if given.any() else -np.eye(1, len(given), int((logits - logit(self.thresholds)).argmax()))[0]

    def as_cells(self, answers: np.ndarray, blank: np.ndarray | None = None) -> pa.Array:
        lists = [list(compress(self.names, own)) for own in answers.tolist()]
        return pa.array(lists, pa.list_(pa.string()), mask=blank)

    @property
    def separator(self) -> str | None:
        first = self.config.get("tag_separators", "")[:1]
        return first if first and not any(first in name for name in self.names) else None

    def from_cells(self, cells: Sequence[str]) -> np.ndarray:
        ids, answers = (
            {name: index for index, name in enumerate(self.names)},
            np.zeros((len(cells), len(self.names)), bool),
        )
        for row, cell in enumerate(cells):
            answers[
                row, [ids[tag] for tag in (cell.split(self.separator) if self.separator else json.loads(cell)) if tag]
            ] = True
        return answers

    def show(self, label: Any, names: Sequence[str]) -> str:
        return ", ".join(compress(names, label)) or "no tag"

    def aligned(self, answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.pad(answers, ((0, 0), (0, labels.shape[1] - answers.shape[1])))

    def details(self, answers: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
        from bertcls.tasks.linear import per_class

        answers = self.aligned(answers, labels)
        occurring = np.flatnonzero(_f1(answers, labels, 0)[1])
        return {"per_class": per_class(answers, labels, occurring, names) if len(occurring) else {}}


def _one_by_one(
    cells: LabelCells, separators: str, by_position: bool, known: Collection[str] = ()
) -> tuple[LabelCells, np.ndarray]:
    """Every tag of every row as a cell of its own, and the row that it came from."""

    def tags_of(value: str) -> list[str]:
        if by_position and (marks := tags.as_marks(value)):
            return [str(at) for at, mark in enumerate(marks) if mark]
        return [] if label_key(value) == tags.WITHHELD else tags.split_tags(value, separators, known)

    distinct: dict[str, int] = {}
    ids = [[distinct.setdefault(tag, len(distinct)) for tag in tags_of(value)] for value in cells.values]
    codes = np.fromiter((tag for code in cells.codes.tolist() for tag in ids[code]), np.int64)
    owners = np.repeat(np.arange(len(cells.codes)), np.array(list(map(len, ids)), int)[cells.codes])
    return replace(cells, values=list(distinct), codes=codes), owners
