"""Which wrong rows to show, and what the evidence says of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

import numpy as np

from bertcls.data.examples import Split
from bertcls.data.words import Reading
from bertcls.reports.page import Case
from bertcls.reports.views import view_of
from bertcls.tasks.base import Task
from bertcls.wording import shorten

if TYPE_CHECKING:
    from bertcls.data.baselines import Baselines

FEWEST_ROWS, MOST_ROWS = 2, 200
NEIGHBOURS, CLOSE = 3, 0.4
"""Training rows count as close from this cosine of their TF-IDF vectors on."""
UNREAD_SHARE, UNKNOWN_SHARE = 0.1, 0.05
CHARACTERS_SHOWN, CUT_CHARACTERS_SHOWN = 3_000, 200
NO_EVIDENCE = "No evidence points to a cause."


def varied(groups: Sequence[object], priority: np.ndarray) -> list[int]:
    """Positions that take turns among the groups, largest first, and in each between its highest and its lowest."""
    members = defaultdict(list)
    for position in np.argsort(-priority, kind="stable").tolist():
        members[groups[position]].append(position)
    turns = [
        [own[-(at // 2) - 1] if at % 2 else own[at // 2] for at in range(min(len(own), MOST_ROWS))]
        for own in sorted(members.values(), key=len, reverse=True)[:MOST_ROWS]
    ]
    return [position for position in chain(*zip_longest(*turns)) if position is not None][:MOST_ROWS]


@dataclass
class Mistakes:
    task: Task
    test: Split
    answers: np.ndarray
    confidence: np.ndarray
    near: "Baselines | None"
    """It knows the training rows."""
    numbered: bool
    """Whether the rows stand in some file just as in `test`."""

    def choose(self, lengths: np.ndarray, tokens: float) -> np.ndarray:
        """Rows with about `tokens` in all."""
        wrong = np.flatnonzero(self.test.labelled & ~self.task.right(self.answers, self.test.labels))
        gravity = view_of(self.task).gravity(self.test.labels[wrong], self.answers[wrong], self.confidence[wrong])
        rows = wrong[varied(list(map(self._group, wrong.tolist())), gravity)]
        return rows[: max(FEWEST_ROWS, int(np.searchsorted(np.cumsum(lengths[rows]), tokens)))]

    def case(self, row: int, reading: Reading) -> Case:
        task, label, names = self.task, self.test.labels[row], self.test.label_names
        causes = [
            *self._close_rows(row),
            *_unread(reading),
            *view_of(task).causes(task, label, reading.logits, self.near.train.labels if self.near else None),
        ]
        facts = {
            "Label": shorten(task.show(label, names), 200),
            "Predicted": shorten(task.show(self.answers[row], names), 200),
            "Confidence": f"{self.confidence[row]:.0%}" if task.has_confidence else "",
            "Test row": f"{row + 1}" if self.numbered else "",
        }
        notes = {
            "Driven by": " · ".join(shorten(word, 30) for word in reading.strongest(5)) or "no word in particular",
            "Likely cause": " ".join(causes) or NO_EVIDENCE,
        }
        return Case(
            self._group(row), {name: own for name, own in facts.items() if own}, _bounded(reading.pieces()), notes
        )

    def _group(self, row: int) -> str:
        return view_of(self.task).group(self.task, self.test.labels[row], self.answers[row], self.test.label_names)

    def _close_rows(self, row: int) -> list[str]:
        if self.near is None:
            return []
        close = np.array([other for other, cosine in self.near.neighbours(row, NEIGHBOURS) if cosine >= CLOSE], int)
        misleading = close[self.task.right(self.near.train.labels[close], self.answers[[row] * len(close)])]
        if 2 * len(misleading) <= len(close):
            return []
        which = "A close training row has" if len(misleading) == 1 else f"{len(misleading)} close training rows have"
        return [f"{which} the predicted label: “{shorten(self.near.train.texts[misleading[0]], 160)}”."]


def _unread(reading: Reading) -> list[str]:
    causes = []
    unread = sum(len(text) for text, strength in reading.pieces() if strength is None)
    if unread > UNREAD_SHARE * len(reading.text):
        causes.append(f"The text was cut: {unread / len(reading.text):.0%} of it went unread.")
    unknown = [shorten(reading.spelling(word), 30) for word in reading.words if word.unknown]
    if len(unknown) > UNKNOWN_SHARE * len(reading.words):
        causes.append(f"Unknown tokens: the encoder cannot read {', '.join(list(dict.fromkeys(unknown))[:5])}.")
    return causes


def _bounded(pieces: list[tuple[str, float | None]]) -> list[tuple[str, float | None]]:
    shown, room = [], CHARACTERS_SHOWN
    for text, strength in pieces:
        shown.append((shorten(text, CUT_CHARACTERS_SHOWN if strength is None else room), strength))
        if (room := room - len(shown[-1][0])) <= 0:
            break
    return shown
