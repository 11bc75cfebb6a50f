"""Train over poolings, seeds and other settings, and say which differences are real."""

import hashlib
import re
import runpy
import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from bertcls import run_folder
from bertcls.data.corpus import Corpus, prepare
from bertcls.defaults import from_recipe
from bertcls.errors import UserError
from bertcls.files import write_json
from bertcls.hub.models import fetch_model, is_hub_id
from bertcls.jobs.shared import Shared
from bertcls.jobs.train import settings_of, train_run
from bertcls.log import log, quiet_libraries, silenced
from bertcls.reports.command import comparing_command
from bertcls.reports.page import in_the_way, write_page
from bertcls.settings import COMPARED, Settings
from bertcls.training import processes

COMPARISON = "comparison.json"
SCRATCH = ".encoded"
POOLINGS = ("cls", "mean", "attention")
OF_A_FROZEN_ENCODER = ("pooling", "model_name_or_path", "max_length")
MOST_RUNS = 1_000

Variants = dict[str, dict[str, Any]]
"""The settings that set each apart, under its name."""


def compare(data: Any, *, seeds: Sequence[int] = (0, 1, 2), **flags: Any) -> dict[str, Any]:
    """Trains every combination once a seed, and returns the content of `comparison.json`.

    `data` is what `train` takes, or the path of a recipe. The settings in `COMPARED` take lists; if none has several
    values and `pooling` is not given, three poolings are compared. The same call again repeats no finished run.
    """
    axes = {
        name: _values(name, flags.pop(name), kind)
        for name, (_, kind) in COMPARED.items()
        if flags.get(name) is not None
    }
    if "pooling" not in axes and all(len(values) == 1 for values in axes.values()):
        axes = {"pooling": list(POOLINGS)} | axes
    seeds = _values("seeds", seeds, int)
    settings = _common_settings(data, flags)
    folder, variants = Path(settings.output_dir or ""), _variants(axes)
    if len(variants) * len(seeds) > MOST_RUNS:
        raise UserError(f"A comparison can have {MOST_RUNS:,} runs, but this has {len(variants) * len(seeds):,}.")
    planned = {
        (name, seed): settings.override(
            **own, seed=seed, data_seed=settings.split_seed, output_dir=folder / _folder_name(own, seed)
        )
        for seed, (name, own) in product(seeds, variants.items())
    }

    with ExitStack() as stack:
        stack.enter_context(silenced(not processes.is_main()))
        processes.join(settings.training)
        if settings.freeze_encoder:  # Its head is fitted by the main process alone.
            processes.disband()
            if not processes.is_main():
                return {}
        processes.on_main(lambda: stack.enter_context(run_folder.locked(folder)))
        corpus = processes.on_main(lambda: _check(settings, axes))
        shared = Shared(corpus, folder / SCRATCH, tuple(axes.get("pooling", ())))
        runs: dict[str, list[dict[str, Any]]] = {name: [] for name in variants}
        for number, ((name, seed), own) in enumerate(planned.items(), 1):
            log.info(f"\nRun {number} of {len(planned)}: {name}, seed {seed}.")
            runs[name].append(train_run(own, shared))
        command = comparing_command(settings, axes | {"seeds": list(seeds)}, processes.count())
        return processes.on_main(lambda: _conclude(runs, variants, corpus, command, folder))


def _values(name: str, given: Any, kind: type) -> list[Any]:
    """Of one type, so that 1 and 1.0 name the same folder."""
    values = list(map(kind, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))
    if not values or len(set(values)) < len(values):
        raise UserError(f"--{name} needs one or more different values, but has {values}.")
    return values


def _common_settings(data: Any, flags: dict[str, Any]) -> Settings:
    if "seed" in flags:
        raise UserError("A comparison takes --seeds in place of --seed. --data_seed chooses the rows.")
    if isinstance(data, str | Path) and Path(data).suffix == ".py":
        data = _recipe(Path(data).expanduser())
    settings = settings_of(data, flags)
    if settings.push_to_hub:
        raise UserError("A comparison uploads nothing. Leave out --push_to_hub, and `bertcls push` the run you choose.")
    return settings if flags.get("output_dir") else replace(settings, output_dir=Path(f"{settings.output_dir}-compare"))


def _recipe(path: Path) -> Settings:
    if not path.is_file():
        raise UserError(f"There is no recipe {path}.")
    recipe = runpy.run_path(str(path)).get("RECIPE")
    if not isinstance(recipe, Settings):
        raise UserError(f"A recipe names its Settings RECIPE, but {path} has none.")
    return from_recipe(recipe, str(path))


def _variants(axes: dict[str, list[Any]]) -> Variants:
    """A name says only what differs."""
    told = [name for name, values in axes.items() if len(values) > 1] or list(axes)[:1]
    combinations = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    return {", ".join(f"{COMPARED[name][0]} {own[name]}".strip() for name in told): own for own in combinations}


def _folder_name(own: dict[str, Any], seed: int) -> str:
    """It holds every compared flag, so a run keeps its folder when a later command adds values."""
    parts = {name: f"{COMPARED[name][0]}{value}" for name, value in own.items()}
    if model := own.get("model_name_or_path"):
        whole = model if is_hub_id(model) else str(Path(model).expanduser().resolve())
        parts["model_name_or_path"] = f"{Path(whole).name}-{hashlib.sha256(whole.encode()).hexdigest()[:4]}"
    return re.sub(r"[^\w.+-]", "-", "_".join([*parts.values(), f"seed{seed}"]))


def _check(settings: Settings, axes: dict[str, list[Any]]) -> Corpus:
    """Finds before the first run what would stop a later one."""
    folder = Path(settings.output_dir or "")
    if run_folder.read_results(folder):
        raise UserError(f"{folder} holds a single run. Choose another --output_dir for the comparison.")
    report = folder / run_folder.REPORT
    others = in_the_way(report, "compare") or ([] if report.exists() else list(folder.glob(COMPARISON)))
    if others and not settings.overwrite:
        raise UserError(f"The comparison would replace {others[0]}. Move it away, or choose another --output_dir.")
    if settings.freeze_encoder and (
        idle := [name for name in axes if axes[name][1:] and name not in OF_A_FROZEN_ENCODER]
    ):
        raise UserError(f"With --freeze_encoder, --{idle[0]} has no effect, so there is nothing to compare.")
    corpus = prepare(settings)
    if not corpus.test.labelled.any():
        raise UserError("A comparison needs labelled test rows, but there are none. Add rows, or give --test_file.")
    for model in axes.get("model_name_or_path", []):
        fetch_model(model, cache_dir=settings.cache_dir)

    from bertcls.training.building import check_pooling

    for pooling in axes.get("pooling", []):
        check_pooling(pooling)
    return corpus


def _conclude(
    runs: dict[str, list[dict[str, Any]]], variants: Variants, corpus: Corpus, command: str, folder: Path
) -> dict[str, Any]:
    from bertcls.jobs.classifier import Classifier
    from bertcls.jobs.diagnosis import run_page
    from bertcls.reports.comparing import read_predictions, weigh
    from bertcls.reports.comparison_page import comparison_page

    def classifier(run: dict[str, Any]) -> Classifier:
        return Classifier(run["settings"]["output_dir"], use_cpu=run["settings"].get("use_cpu", False))

    task, test = classifier(next(iter(runs.values()))[0]).task, corpus.test
    predicted = {name: [read_predictions(run, task) for run in own] for name, own in runs.items()}
    answers = {name: [task.aligned(each.answers, test.labels) for each in own] for name, own in predicted.items()}
    comparison = weigh(runs, variants, answers, corpus)
    comparison |= {"command": command, "output_dir": str(folder)}

    name = comparison["winner"] or next(iter(runs))
    at = comparison["variants"][name]["runs"].index(comparison["variants"][name]["best_run"])
    model, tokenizer = classifier(runs[name][at]).loaded
    with quiet_libraries():
        detail = run_page(runs[name][at], corpus, tokenizer(test.texts), predicted[name][at], model, tokenizer)
    write_page(comparison_page(comparison, runs, answers, task, test, detail), folder / run_folder.REPORT)
    write_json(folder / COMPARISON, comparison)
    shutil.rmtree(folder / SCRATCH, ignore_errors=True)
    return comparison
