"""Fine-tune BERT text classifiers. The jobs load on first use, so this import never waits for torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bertcls.errors import UserError
from bertcls.settings import Settings

if TYPE_CHECKING:
    from bertcls.jobs.audit import audit
    from bertcls.jobs.classifier import Classifier
    from bertcls.jobs.compare import compare
    from bertcls.jobs.evaluate import evaluate
    from bertcls.jobs.explain import explain
    from bertcls.jobs.export import export
    from bertcls.jobs.inspect import inspect
    from bertcls.jobs.predict import predict, predict_file
    from bertcls.jobs.push import push
    from bertcls.jobs.tokens import tokens
    from bertcls.jobs.train import train

__all__ = [
    "Classifier",
    "Settings",
    "UserError",
    "audit",
    "compare",
    "evaluate",
    "explain",
    "export",
    "inspect",
    "predict",
    "predict_file",
    "push",
    "tokens",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'bertcls' has no attribute {name!r}")
    job = name.lower().partition("_")[0]
    return getattr(import_module(f"bertcls.jobs.{job}"), name)
