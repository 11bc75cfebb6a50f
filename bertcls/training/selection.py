"""Which validation was best, and when to stop.

Both are read from the Trainer's log, which every checkpoint holds. So a resumed run decides as the
unbroken one would.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Log = Sequence[dict[str, Any]]


@dataclass(frozen=True)
class Selection:
    metric: str
    greater_is_better: bool
    target_accuracy: float | None = None
    patience: int | None = None

    def best_step(self, log: Log) -> int | None:
        """Few validation rows give many equal scores. The lower loss breaks the tie."""
        best = max(validations(log), key=lambda entry: (self._score(entry), -entry["eval_loss"]), default=None)
        return None if best is None else best["step"]

    def reason_to_stop(self, log: Log) -> str | None:
        done = validations(log)
        if done and self.target_accuracy and done[-1]["eval_accuracy"] >= self.target_accuracy:
            return f"validation accuracy reached {self.target_accuracy:g}"
        # While the score has not moved at all, a falling loss is the only sign of learning.
        flat = len({self._score(entry) for entry in done}) == 1
        gains = [-entry["eval_loss"] if flat else self._score(entry) for entry in done]
        if done and self.patience and len(gains) - 1 - gains.index(max(gains)) >= self.patience:
            return f"{self.patience} validations brought no new best"
        return None

    def _score(self, entry: dict[str, Any]) -> float:
        value = entry["eval_" + self.metric.removeprefix("eval_")]
        return value if self.greater_is_better else -value


def validations(log: Log) -> list[dict[str, Any]]:
    return [entry for entry in log if "eval_loss" in entry]
