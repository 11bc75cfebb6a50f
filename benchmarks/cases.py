"""The work that is timed, table by table."""

from dataclasses import dataclass, field, replace
from typing import Any

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
AVX2_ALONE = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
"""The environment in which a newer CPU runs as one without AVX-512."""
NO_EXTRAS = {"eval_strategy": "no", "save_strategy": "no"}


@dataclass(frozen=True)
class Case:
    data: str = "ag_news"
    """A folder under `--data_dir`."""
    rows: int = 480
    test_rows: int = 100
    model: str = "google-bert/bert-base-uncased"
    max_length: int = 64
    batch_size: int = 16
    epochs: int = 1
    learning_rate: float = 2e-5
    same_work: bool = True
    """Otherwise the schedule above is stock's alone, and bertcls follows its defaults."""
    ours: dict[str, Any] = field(default_factory=dict)
    """Flags that only bertcls has."""
    contenders: tuple[str, ...] = ("best_stock", "bertcls")
    """The first is the one that the others are compared with."""
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def schedule(self) -> dict[str, Any]:
        return NO_EXTRAS | {
            "per_device_train_batch_size": self.batch_size,
            "num_train_epochs": self.epochs,
            "learning_rate": self.learning_rate,
            "warmup_steps": 0.1,
            "weight_decay": 0.01,
        }


BASE = Case()
SCORE = Case(rows=5_000, test_rows=3_000, model=MINILM, epochs=3, learning_rate=1e-4, same_work=False)
BANKING, SST2 = replace(SCORE, data="banking77", learning_rate=2e-4), replace(SCORE, data="sst2")
CHECKED = ("bertcls_plain", "bertcls", "bertcls_avx2")
ALL_STOCK = ("best_stock", "best_stock_compiled", "stock_defaults", "tutorial")

TABLES = {
    "Same work": {
        "agnews": replace(BASE, rows=4_000, test_rows=3_800),
        "chnsenticorp": Case("chnsenticorp", 2_400, 400, "google-bert/bert-base-chinese", max_length=256),
    },
    "Same score": {
        "score_banking77": BANKING,
        "score_sst2": SST2,
        "score_goemotions": replace(SCORE, data="goemotions"),
        "score_agnews": SCORE,
        "score_bert_base": replace(SST2, model=BASE.model, learning_rate=2e-5),
    },
    "One change at a time": {
        "short_texts": replace(BASE, data="banking77", rows=1_120),
        "long_texts": replace(BASE, data="bbc_news", max_length=512, rows=64, test_rows=10),
        "minilm": replace(BASE, model=MINILM, rows=2_400),
        "roberta": replace(BASE, model="FacebookAI/roberta-base"),
        "modernbert": replace(BASE, model="answerdotai/ModernBERT-base"),
        "batch_8": replace(BASE, batch_size=8),
        "batch_64": replace(BASE, batch_size=64, rows=640),
        "mean_pooling": replace(BASE, ours={"pooling": "mean"}),
        "avx2": replace(BASE, rows=320, environment=AVX2_ALONE),
    },
    "Shortcuts that change the numbers": {
        "check_banking77": replace(BANKING, contenders=CHECKED),
        "check_sst2": replace(SST2, contenders=CHECKED),
    },
    "Costs left out above": {"costs": replace(BASE, contenders=("bertcls", "bertcls_first_run", "bertcls_validating"))},
    "Other baselines": {"baselines": replace(BASE, model=MINILM, rows=1_280, contenders=(*ALL_STOCK, "bertcls"))},
}
CASES = {name: case for cases in TABLES.values() for name, case in cases.items()}
