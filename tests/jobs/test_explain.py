import json

import numpy as np
import pytest
import torch

import bertcls
from benchmarks.faithfulness import confidences
from bertcls.model import BertclsConfig, BertclsModel
from bertcls.training import attribution
from bertcls.training.batching import tensors
from bertcls.training.tokenizing import Tokenizer
from tests.support import tiny


@pytest.mark.parametrize("pooling", ["cls", "mean", "attention", "pooler"])
def test_removing_the_top_words_costs_more_than_removing_random_ones(train, tmp_path, pooling):
    train(pooling=pooling)
    whole, top, random = confidences(tmp_path / "run", 48).mean(axis=1)
    assert whole - top > 2 * (whole - random)
    assert top < whole


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_token_turned_all_the_way_down_is_a_masked_token(family):
    model = BertclsModel(BertclsConfig(pooling="mean"), tiny.encoder(family)).eval()
    rows = Tokenizer(tiny.tokenizer())(["the lamp was very very very very very great", "so slow"])
    inputs = tensors(rows, [0, 1])
    del inputs["token_type_ids"], rows.tokens["token_type_ids"]
    levels = torch.zeros(inputs["input_ids"].shape)
    levels[:, 2] = -1e4
    with attribution._TurnedBy(levels):
        turned = model(**inputs).logits
    inputs["attention_mask"][:, 2] = 0
    torch.testing.assert_close(turned, model(**inputs).logits, atol=1e-6, rtol=0)
    found = attribution.attribute(model, rows, [0, 2, 3], lambda row, logits: np.array([1, -1]))
    assert [np.count_nonzero(contributions) for _, contributions in found] == rows.lengths.tolist()


def test_json_has_the_users_words_and_predict_s_answer(trained, cli):
    text = "The lampshade isn't  GREAT, 衣服 " + "so " * 30
    found = json.loads(cli("explain", trained, text, "--json").out)
    assert [each["word"] for each in found["words"]][:7] == ["The", "lampshade", "isn't", "GREAT", ",", "衣", "服"]
    assert all(text[each["start"] : each["end"]] == each["word"] for each in found["words"])
    assert max(found["words"], key=lambda each: each["contribution"])["word"] == "GREAT"
    assert found["cut"]
    assert bertcls.predict(trained, text) == [
        pytest.approx({key: found[key] for key in ("prediction", "confidence")}, abs=1e-5)
    ]


def test_a_terminal_gets_colours_but_no_control_codes_from_the_text(trained, cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = cli("explain", trained, "so awful \x1b[2J [red]").out
    assert "mawful\x1b[0m" in out
    assert "\x1b[2J" not in out


def test_mistakes_are_named(trained, cli):
    assert "one text with words" in cli("explain", trained, " ", code=2).err
    assert "no numeric columns" in cli("explain", trained, "so", "--numbers", 1, code=2).err
