"""Write a model for other runtimes, and keep it only if it answers as the model does."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from bertcls.errors import UserError
from bertcls.exporting import checking
from bertcls.files import refuse_export
from bertcls.jobs.classifier import Classifier
from bertcls.log import log, quiet_libraries
from bertcls.run_folder import PREDICTIONS

FORMATS = ("onnx", "onnx-int8", "transformers")
TEXTS_IF_EXACT, TEXTS_IN_INT8 = 50, 500
FEW_TEXTS = 100


def export(
    model: str | Path | Classifier,
    output_dir: str | Path,
    *,
    format: str = "onnx",
    data: Any = None,
    encoding: str | None = None,
    cache_dir: str | Path | None = None,
) -> dict[str, Any]:
    """Writes `output_dir`. Returns its `bytes`, and the check's `texts`, `agreement` and `largest_difference`.

    The check reads the texts of `data`, or else the run's test rows, or else random tokens.
    """
    kind, target = str(format).lower().replace("_", "-"), Path(output_dir).expanduser().resolve()
    if kind not in FORMATS:
        raise UserError(f"--format is {format!r}. Choose from: {', '.join(FORMATS)}.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UserError(f"--output_dir must be new or empty, but {output_dir} is not. Remove it, or give another name.")
    source = Classifier(Classifier.of(model, cache_dir).folder, use_cpu=True, plain=True)
    refuse_export(source.folder)
    if data is None and (tested := source.folder / PREDICTIONS).is_file():
        data, encoding = tested, None
    if data is None and kind == "onnx-int8":
        raise UserError("int8 is prepared and checked on real texts, but the model came without any. Give --data FILE.")
    most, reading = (
        TEXTS_IN_INT8 if kind == "onnx-int8" else TEXTS_IF_EXACT,
        {"encoding": encoding, "cache_dir": cache_dir},
    )
    sample = None if data is None else checking.from_data(data, source.columns, most, **reading)

    nearest = next(folder for folder in (target, *target.parents) if folder.is_dir())
    with tempfile.TemporaryDirectory(prefix=".export-", dir=nearest) as scratch, quiet_libraries():
        (staged := Path(scratch, "model")).mkdir()
        checked = _write_checked(source, kind, sample, staged)
        size = sum(file.stat().st_size for file in staged.iterdir())
        target.mkdir(parents=True, exist_ok=True)
        for file in sorted(staged.iterdir(), key=lambda file: file.name == "config.json"):  # It marks a whole model.
            file.rename(target / file.name)
    return {"format": kind, "output_dir": str(output_dir), "bytes": size, **checked}


def _write_checked(source: Classifier, kind: str, sample: checking.Sample | None, folder: Path) -> dict[str, Any]:
    from bertcls.exporting import as_onnx, as_stock

    if kind == "transformers":
        as_stock.head_of(source.config)
    model, tokenizer = source.loaded
    sample = sample or checking.made_up(tokenizer, source.columns)
    log.info(f"Writing {kind}, and checking it on {len(sample.texts):,} texts.")
    if kind == "onnx-int8" and len(sample.texts) < FEW_TEXTS:
        log.warning("So few texts say little about int8. Give more with --data FILE. They need no labels.")
    if kind == "transformers":
        as_stock.write(model, tokenizer, folder)
        found = as_stock.logits(folder, sample.texts).numpy()
    else:
        rows = replace(tokenizer(sample.texts), numbers=sample.numbers)
        as_onnx.write(model, tokenizer, rows, kind == "onnx-int8", folder)
        found = Classifier(folder).logits(sample.texts, sample.numbers, "Trying the export")
    wanted = source.logits(sample.texts, sample.numbers, "Trying the model")
    return checking.compare(source.task, wanted, found, kind == "onnx-int8")
