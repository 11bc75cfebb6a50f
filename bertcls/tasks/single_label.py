"""One class a text. A label is an index into the names, or `NO_LABEL`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from bertcls.data.labels import NO_LABEL, NUMBER, LabelCells, Labels
from bertcls.data.tags import as_classes
from bertcls.errors import UserError
from bertcls.log import log
from bertcls.tasks.base import Encoded, Layer, Metric, Task, exactly_right
from bertcls.wording import listing

UNBALANCED = 4
"""The largest class's rows over the smallest's."""


def macro_f1(answers: np.ndarray, labels: np.ndarray) -> float:
    """Over the classes that occur on either side."""
    both = np.bincount(np.concatenate([answers, labels]))
    hits = np.bincount(labels[answers == labels], minlength=len(both))
    return float(np.mean(2 * hits[both > 0] / both[both > 0]))


def _one_column(cells: LabelCells) -> LabelCells:
    if found := as_classes(cells) if cells.of_tag_columns else cells:
        return found
    raise UserError(f"One class a text needs one mark a row, but {cells.where} have none or several in some rows.")


class SingleLabel(Task):
    name = "single_label"
    problem_type = "single_label_classification"
    sign = "each row has one class"
    metrics: ClassVar = {"accuracy": Metric("accuracy", exactly_right), "macro_f1": Metric("macro-F1", macro_f1)}
    constant_title = "Majority class"

    @classmethod
    def found_in(cls, cells: LabelCells, class_names: Mapping[str, str]) -> Self:
        found = Labels.found_in(_one_column(cells), class_names)
        return cls(found.names, {"label_aliases": found.aliases})

    def warn_if_doubtful(self) -> None:
        names, known = self.names, set(self.names)
        parts = {name: re.findall(r"[^,;|\[\]\"']+", name) for name in names}
        lists = [name for name, tags in parts.items() if len(tags) > 1 and known.issuperset(map(str.strip, tags))]
        lists = lists or [name for name in names if name.startswith("[") and len(parts[name]) > 1]
        if lists:
            log.warning(
                f"Labels such as {listing(map(repr, lists[:3]))} look like lists of tags. "
                "Each combination counts as a class of its own. If they are tags, add --task multi_label."
            )
        elif len(names) > 20 and all(map(NUMBER.fullmatch, names)):
            log.warning(
                f"Each of the {len(names):,} numbers counts as a class. If they are amounts, add --task regression."
            )

    def encode(self, cells: LabelCells) -> Encoded:
        classes, cells = Labels(self.names, self.config.get("label_aliases", {})), _one_column(cells)
        ids, names = classes.encode(cells)
        classes.refuse_mismatch(cells, ids)
        return Encoded(ids, ids, names)

    def counts(self, labels: np.ndarray, names: Sequence[str]) -> dict[str, int]:
        return dict(zip(names, np.bincount(labels[labels != NO_LABEL], minlength=len(names)).tolist(), strict=True))

    def check_training(self, labels: np.ndarray, where: str) -> None:
        counts = self.counts(labels, self.names)
        if len(present := [name for name, count in counts.items() if count]) < 2:
            found = f"only {present[0]!r}" if present else "no row with both a text and a label"
            raise UserError(
                f"Training needs at least two classes, but {where} has {found}. "
                "Add labelled rows, or check --label_column and --text_column."
            )
        if absent := [name for name, count in counts.items() if not count]:
            log.warning(f"These classes have no training row, so the model cannot learn them: {listing(absent)}.")
        log.info(f"{len(self.names):,} classes: {listing(self.names)}.")

    def known_part(self, labels: np.ndarray, training: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.isin(labels, training), labels

    def beyond_the_model(self, labels: np.ndarray) -> np.ndarray:
        return labels >= len(self.names)

    def fewest_rows(self, labels: np.ndarray) -> int:
        return len(np.unique(labels))

    def is_unbalanced(self, labels: np.ndarray) -> bool:
        sizes = np.unique(labels, return_counts=True)[1]
        return bool(sizes.max() >= UNBALANCED * sizes.min())

    def weights(self, labels: np.ndarray, power: float) -> np.ndarray:
        weights = np.bincount(labels, minlength=len(self.names)).clip(min=1) ** -float(power)
        return weights / weights[labels].mean()

    def memberships(self, labels: np.ndarray) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix((np.ones(len(labels)), (np.arange(len(labels)), labels)), (len(labels), len(self.names)))

    def linear_heads(
        self, features: np.ndarray, labels: np.ndarray, strengths: Sequence[float], weights: np.ndarray | None
    ) -> Iterator[Layer]:
        """scikit-learn leaves out unseen classes, and for two keeps only their difference."""
        from bertcls.tasks.linear import NEVER, logistic_fits

        for fit in logistic_fits(features, labels, strengths, None if weights is None else weights[labels]):
            coef, intercept = fit.coef_, fit.intercept_
            if len(fit.classes_) == 2:
                coef, intercept = np.vstack([-coef, coef]) / 2, np.hstack([-intercept, intercept]) / 2
            weight, bias = np.zeros((len(self.names), coef.shape[1])), np.full(len(self.names), NEVER)
            weight[fit.classes_], bias[fit.classes_] = coef, intercept
            yield weight, bias

    def constant(self, labels: np.ndarray) -> Any:
        return np.bincount(labels, minlength=1).argmax()

    def baseline(self, known: Any, labels: np.ndarray, new: Any) -> np.ndarray:
        from sklearn.preprocessing import normalize

        from bertcls.tasks import linear

        classes = np.unique(labels)
        if len(labels) * len(classes) <= linear.MAX_SVM_WORK:
            svm = linear.svm(known, labels)
            return np.concatenate([svm.predict(rows) for rows in linear.in_parts(new)])
        log.info(f"With {len(classes):,} classes, the TF-IDF baseline uses class means, weaker than an SVM.")
        members = self.memberships(labels).T.tocsr()[classes]
        means = normalize(members @ known).T.tocsr()
        return classes[np.concatenate([(rows @ means).toarray().argmax(axis=1) for rows in linear.in_parts(new)])]

    def decide(self, logits: np.ndarray) -> np.ndarray:
        return logits.argmax(axis=1)

    def confidence(self, logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return softmax(logits, axis=1).max(axis=1)

    def margins(self, logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
        given = np.arange(logits.shape[1]) == answers[:, None]
        return logits[given] - np.where(given, -np.inf, logits).max(axis=1)

    def direction(self, logits: np.ndarray, label: Any = None) -> np.ndarray:
        """The predicted class's log-odds. Unlike its probability, they do not flatten when the model is sure."""
        best, given = (np.arange(len(logits)) == index for index in (logits.argmax(), label))
        return best - softmax(np.where(given if given.any() else ~best, logits, -np.inf))

    def as_cells(self, answers: np.ndarray, blank: np.ndarray | None = None) -> pa.Array:
        return pa.array(self.names).take(pa.array(answers, mask=blank))

    def from_cells(self, cells: Sequence[str]) -> np.ndarray:
        ids = {name: index for index, name in enumerate(self.names)}
        return np.array([ids[cell] for cell in cells])

    def show(self, label: Any, names: Sequence[str]) -> str:
        return names[label]

    def details(self, answers: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
        from bertcls.tasks.linear import per_class

        return {"per_class": per_class(answers, labels, np.union1d(answers, labels), names)}
