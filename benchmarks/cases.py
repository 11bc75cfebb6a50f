"""The work that is timed: AG News with BERT-base, and one change at a time."""

from dataclasses import dataclass, field, replace
from typing import Any

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Case:
    data: str = "ag_news"
    """A folder under `--data_dir`."""
    model: str = "google-bert/bert-base-uncased"
    max_length: int = 64
    batch_size: int = 16
    steps: int = 40
    """One pass over `steps * batch_size` rows, unless `epochs` says more."""
    epochs: int = 1
    learning_rate: float = 2e-5
    test_rows: int = 500
    ours: dict[str, Any] = field(default_factory=dict)
    """Flags that only bertcls has."""

    @property
    def shared_arguments(self) -> dict[str, Any]:
        """The `TrainingArguments` of every contender."""
        return {
            "per_device_train_batch_size": self.batch_size,
            "num_train_epochs": self.epochs,
            "learning_rate": self.learning_rate,
            "warmup_steps": 0.1,
            "weight_decay": 0.01,
            "eval_strategy": "no",
            "save_strategy": "no",
        }


SHORT = Case()
CASES = {
    "agnews": replace(SHORT, steps=250, test_rows=3_800),
    "chnsenticorp": Case("chnsenticorp", "google-bert/bert-base-chinese", 256, steps=150, test_rows=1_200),
    "many_classes": Case("banking77", MINILM, steps=312, epochs=3, learning_rate=2e-4, test_rows=3_080),
    "agnews_short": replace(SHORT, steps=12, test_rows=100),
    "short_texts": replace(SHORT, data="banking77", steps=100),
    "long_texts": replace(SHORT, data="bbc_news", max_length=512, steps=6, test_rows=50),
    "minilm": replace(SHORT, model=MINILM, steps=250),
    "roberta": replace(SHORT, model="FacebookAI/roberta-base"),
    "modernbert": replace(SHORT, model="answerdotai/ModernBERT-base"),
    "batch_8": replace(SHORT, batch_size=8, steps=80),
    "batch_64": replace(SHORT, batch_size=64, steps=15),
    "mean_pooling": replace(SHORT, ours={"pooling": "mean"}),
}
