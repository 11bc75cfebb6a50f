"""Skipped without a CUDA GPU. They need no network, and neither `datasets` nor `evaluate`."""

import numpy as np
import pytest
import torch

from bertcls import Settings, defaults, schedule
from bertcls.checkpoints import Checkpoints
from bertcls.engine.rows import Rows
from bertcls.errors import Interrupted
from bertcls.training import signals
from bertcls.training.building import build_model
from bertcls.training.fast import graphs
from bertcls.training.fitting import fit
from bertcls.training.scoring import predict_together
from tests.support import tiny

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
EXACT = {"bf16": False, "tf32": False, "optim": "sgd", "learning_rate": 0.1, "train_sampling_strategy": "random"}


def fitted(encoder, folder, repeats=1, **flags):
    """The model, what `fit` says of it, and its rows, which fill batches of several lengths."""
    folder.mkdir(exist_ok=True)
    training = {"learning_rate": 5e-3, "eval_strategy": "no"}
    given = Settings(pooling="attention", cuda_graphs=True, output_dir=folder, training=training)
    settings = schedule.with_schedule(defaults.with_defaults(given.override(**flags), "en"), 250, schedule.BASE_SIZE)
    model, tokenizer, _ = build_model(encoder, settings, list(tiny.WORDS), None)
    texts = [f"{text} " * (repeats + index % 2) for index, (text, _) in enumerate(tiny.reviews(250))]
    ids = tokenizer(texts)["input_ids"]
    rows = Rows({"input_ids": np.concatenate(ids)}, np.array(list(map(len, ids))), 0, labels=np.arange(250) % 3)
    none = Rows({}, np.arange(0), 0, labels=np.arange(0))
    return model, fit(model, rows, none, settings, Checkpoints(folder, {})), rows


@pytest.fixture
def replays(monkeypatch):
    """Grows by one with each replay of a graph."""
    seen, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: seen.append(replay(graph)))
    return seen


@pytest.mark.parametrize("use_cpu", [True, pytest.param(False, marks=gpu)], ids=["cpu", "gpu"])
@pytest.mark.parametrize(
    "flags", [{}, {"cuda_graphs": False}, {"fp16": True}, {"plain": True}, {"freeze_encoder": True}], ids=str
)
def test_a_model_learns_on_the_device(encoder, tmp_path, use_cpu, flags):
    if use_cpu and flags.keys() & {"fp16", "cuda_graphs"}:
        pytest.skip("these flags are for a GPU")
    model, outcome, rows = fitted(encoder, tmp_path, use_cpu=use_cpu, **flags)
    assert outcome["path"]["device"] == model.device.type == ("cpu" if use_cpu else "cuda")
    assert (predict_together(model, rows, "Testing").answers == rows.labels).mean() > 0.9


@gpu
@pytest.mark.parametrize(
    ("family", "flags"),
    [
        *((family, {}) for family in graphs.FAMILIES),
        *(("bert", {"pooling": pooling}) for pooling in ("cls", "mean", "pooler")),
        ("bert", {"gradient_accumulation_steps": 3, "per_device_train_batch_size": 4}),
        ("bert", {"freeze_layers": 1, "label_smoothing_factor": 0.1, "dataloader_num_workers": 1}),
    ],
    ids=str,
)
def test_graphs_give_the_plain_path_s_weights(tmp_path, replays, family, flags):
    encoder = tiny.save_encoder(tmp_path / "base", family=family, dropout=0.0)
    flags = EXACT | flags | {"dropout": 0, "num_train_epochs": 3}
    plain, _, _ = fitted(encoder, tmp_path / "plain", plain=True, **flags)
    assert not replays
    fast, outcome, _ = fitted(encoder, tmp_path / "fast", **flags)
    assert len(replays) > outcome["steps"] / 2
    torch.testing.assert_close(fast.state_dict(), plain.state_dict(), atol=2e-5, rtol=0)


@gpu
@pytest.mark.parametrize(
    ("family", "flags"), [("mpnet", {}), ("deberta-v2", {}), ("bert", {"gradient_checkpointing": True})], ids=str
)
def test_what_a_graph_cannot_hold_trains_without_one(tmp_path, replays, family, flags):
    model, outcome, rows = fitted(tiny.save_encoder(tmp_path / "base", family=family), tmp_path / "run", **flags)
    assert "no graphs" in outcome["path"]["reason"] and not replays
    assert (predict_together(model, rows, "Testing").answers == rows.labels).mean() > 0.9


@gpu
def test_a_resumed_run_drops_out_what_the_graphs_would_have(encoder, tmp_path, replays, monkeypatch):
    """After resuming, each shape's first pass is direct again."""
    unbroken, _, _ = fitted(encoder, tmp_path / "unbroken", **EXACT)
    replays.clear()
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(signals, "received", lambda: 2 * (len(replays) >= 20))
        fitted(encoder, tmp_path / "broken", **EXACT)
    resumed, _, _ = fitted(encoder, tmp_path / "broken", **EXACT)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=2e-5, rtol=0)


@gpu
@pytest.mark.parametrize("share", [0.4, 0.6, 0.8])
def test_too_little_memory_changes_no_weight(tmp_path, capsys, share):
    encoder = tiny.save_encoder(tmp_path / "base", dropout=0.0, width=1024)
    flags = EXACT | {"dropout": 0, "per_device_train_batch_size": 100, "max_steps": 12, "learning_rate": 1e-3}

    def weights(name):
        model, _, _ = fitted(encoder, tmp_path / name, repeats=4, **flags)
        return model.cpu().state_dict()

    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_reserved()
    roomy = weights("roomy")
    allowed = held + share * (torch.cuda.max_memory_allocated() - held)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        cramped = weights("cramped")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "Out of memory" in capsys.readouterr().err
    torch.testing.assert_close(cramped, roomy, atol=2e-5, rtol=0)
