"""Skipped without a CUDA GPU. They need no network, and neither `datasets` nor `evaluate`."""

import numpy as np
import pytest
import torch

from bertcls import Settings, defaults, schedule
from bertcls.checkpoints import Checkpoints
from bertcls.engine.rows import Rows
from bertcls.training.building import build_model
from bertcls.training.fitting import fit
from bertcls.training.scoring import predict_together
from tests.support import tiny

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")


@pytest.mark.parametrize("use_cpu", [True, pytest.param(False, marks=gpu)], ids=["cpu", "gpu"])
@pytest.mark.parametrize("flags", [{}, {"fp16": True}, {"plain": True}, {"freeze_encoder": True}], ids=str)
def test_a_model_learns_on_the_device(encoder, tmp_path, use_cpu, flags):
    if use_cpu and "fp16" in flags:
        pytest.skip("fp16 needs a GPU")
    given = Settings(pooling="attention", output_dir=tmp_path).override(use_cpu=use_cpu, **flags)
    settings = defaults.with_defaults(given.override(learning_rate=5e-3, eval_strategy="no"), "en")
    settings = schedule.with_schedule(settings, 240, schedule.BASE_SIZE)
    model, tokenizer, _ = build_model(encoder, settings, list(tiny.WORDS), None)
    ids = tokenizer([text for text, _ in tiny.reviews(240)])["input_ids"]
    rows = Rows({"input_ids": np.concatenate(ids)}, np.array(list(map(len, ids))), 0, labels=np.arange(240) % 3)
    none = Rows({}, np.arange(0), 0, labels=np.arange(0))

    outcome = fit(model, rows, none, settings, Checkpoints(tmp_path, {}))
    assert outcome["path"]["device"] == model.device.type == ("cpu" if use_cpu else "cuda")
    assert (predict_together(model, rows, "Testing").answers == rows.labels).mean() > 0.9
