"""The engine's graph against the torch model that it mirrors."""

import numpy as np
import pytest
import torch

from bertcls.engine import int8
from bertcls.engine.families import FAMILIES, known
from bertcls.engine.rows import Rows
from bertcls.engine.session import Session
from bertcls.model import BertclsConfig, BertclsModel
from bertcls.model.pooling import POOLINGS
from bertcls.training.batching import tensors
from bertcls.training.handover import engine_model
from tests.support import tiny


def build(family="bert", pooling="mean", **config):
    """With all weights large and random, so that each one shows in the output."""
    encoder = tiny.encoder(family)
    config = BertclsConfig(encoder.config.to_dict(), pooling, num_labels=3, **config)
    model = BertclsModel(config, encoder).eval()
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return model


def random_rows(lengths, typed=False):
    """Their ids include the padding's, which shifts RoBERTa's positions."""
    random, total = np.random.default_rng(0), sum(lengths)
    tokens = {"input_ids": random.integers(0, 60, total)} | (
        {"token_type_ids": random.integers(0, 2, total)} if typed else {}
    )
    return Rows(tokens, np.array(lengths), 0)


def plain(model, rows):
    with torch.no_grad():
        return model(**tensors(rows, range(len(rows)))).logits.numpy()


@pytest.mark.parametrize(
    ("family", "pooling"),
    [(family, pooling) for family in FAMILIES for pooling in ("cls", "mean")]
    + [("bert", each) for each in POOLINGS[2:]],
)
def test_it_gives_the_logits_of_torch_at_every_length(family, pooling):
    model, typed = build(family, pooling), family in ("bert", "electra")
    rows = random_rows([128, 1, 2, 17, 50], typed)
    session, wanted = engine_model(model, typed).exact, plain(model, rows)
    # fp32 sums in another order.
    np.testing.assert_allclose(session.run(rows.batch(range(5)))[0], wanted, atol=1e-4)
    np.testing.assert_allclose(session.run(rows.batch([3]))[0], wanted[3:4], atol=1e-4)


def test_numbers_temperature_and_scale():
    scaling = {"numeric_mean": [1.0, 50.0], "numeric_scale": [2.0, 9.0], "target_mean": 3.0, "target_scale": 7.0}
    model, rows = build(numeric_columns=["a", "b"], calibration_temperature=1.5, **scaling), random_rows([4, 9])
    rows.numbers = np.array([[np.nan, 40], [3, 70]])
    np.testing.assert_allclose(
        engine_model(model, False).exact.run(rows.batch([0, 1]))[0], plain(model, rows), atol=1e-4
    )


@pytest.mark.parametrize("change", [{"hidden_act": "relu"}, {"is_decoder": True}, {"model_type": "modernbert"}])
def test_an_encoder_that_computes_otherwise_is_not_taken(change):
    config = tiny.encoder().config.to_dict()
    assert known(config) and not known(config | change)


@pytest.mark.parametrize("bits", ["here", "seven"])
def test_int8_survives_a_feature_far_larger_than_the_rest(bits, monkeypatch):
    model, rows = build(), random_rows([20] * 40)
    for layer in model.encoder.encoder.layer:
        layer.attention.output.LayerNorm.bias.data[3] = 100
        layer.intermediate.dense.weight.data[:, 3] *= 0.01
        layer.output.dense.bias.data[3] = -100
    wanted = plain(model, rows)

    def error():
        levels = int8.levels_here() if bits == "here" else int8.SEVEN_BITS
        session = Session(engine_model(model, False).int8_graph(rows, levels), 1)
        return np.abs(session.run(rows.batch(range(40)))[0] - wanted).mean()

    prepared = error()
    monkeypatch.setattr(int8, "MOVED_POWER", 0)
    assert prepared < 0.1 * wanted.std(axis=0).mean() and prepared < error() / 2
