import pytest
import torch

from bertcls.model import BertclsConfig, BertclsModel
from bertcls.model.pooling import POOLINGS, Pooling
from tests.support import tiny

STATES = torch.tensor([[[1.0, 2.0], [3.0, 6.0], [float("nan"), 9e9]], [[9e9, 9e9], [2.0, 0.0], [4.0, 2.0]]])
MASK = torch.tensor([[1, 1, 0], [0, 1, 1]])


def classifier(pooling, family="bert"):
    encoder = tiny.encoder(family)
    config = BertclsConfig(encoder_config=encoder.config.to_dict(), pooling=pooling, num_labels=3)
    return BertclsModel(config, encoder).eval()


@pytest.mark.parametrize(("mode", "expected"), [("cls", [[1, 2], [2, 0]]), ("mean", [[2, 4], [3, 1]])])
def test_exact_values_with_padding_on_either_side(mode, expected):
    assert Pooling(mode, 2)(STATES, MASK).tolist() == expected


def test_attention_weighs_real_tokens_by_their_scores():
    pooling = Pooling("attention", 2)
    pooling.score.weight.data = torch.tensor([[torch.tensor(3.0).log() / 2, 0.0]])  # Weights 1/4 and 3/4.
    torch.testing.assert_close(pooling(STATES, MASK), torch.tensor([[2.5, 5.0], [3.5, 1.5]]))


@pytest.mark.parametrize(
    ("pooling", "family"),
    [*((name, "bert") for name in POOLINGS), *(("mean", name) for name in tiny.FAMILIES[1:])],
)
def test_logits_do_not_change_with_padding(pooling, family):
    model, tokenizer = classifier(pooling, family), tiny.tokenizer()
    texts = [text for text, _ in tiny.reviews(6)]
    options = {"return_tensors": "pt", "return_token_type_ids": False}
    padded = tokenizer(texts, padding="max_length", max_length=40, **options)
    alone = torch.cat([model(**tokenizer(text, **options)).logits for text in texts])
    torch.testing.assert_close(model(**padded).logits, alone, atol=1e-6, rtol=0)
    torch.testing.assert_close(model(padded.input_ids).logits, alone, atol=1e-6, rtol=0)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_every_weight_is_finite_and_gets_a_gradient(pooling):
    """A weight without one, such as an unused pooler's, breaks distributed training."""
    model = classifier(pooling)
    inputs = tiny.tokenizer()(["the lamp", "very very good desk"], padding=True, return_tensors="pt")
    model(**inputs, labels=torch.tensor([0, 2])).loss.backward()
    for name, weight in model.named_parameters():
        assert weight.isfinite().all() and weight.grad is not None, name
    assert all(weight.grad.any() for weight in model.pooling.parameters())


@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_short_text_beside_a_long_one_in_half_precision(pooling, dtype):
    inputs = tiny.tokenizer()(["so", "lamp " * 126], padding=True, return_tensors="pt")
    with torch.autocast("cpu", dtype):
        mixed = classifier(pooling)(**inputs, labels=torch.tensor([0, 1]))
    assert mixed.logits.isfinite().all() and mixed.loss.dtype == torch.float32
    assert classifier(pooling).to(dtype)(**inputs).logits.isfinite().all()


def test_a_wrong_name_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="'max'.*cls, mean, attention, pooler"):
        BertclsConfig(pooling="max")


def test_pooler_is_refused_where_the_encoder_has_none():
    with pytest.raises(ValueError, match="distilbert encoder has no pooler.*cls, mean, attention"):
        classifier("pooler", "distilbert")


def test_hidden_states_come_on_request():
    model, inputs = classifier("cls"), tiny.tokenizer()("the lamp", return_tensors="pt")
    assert model(**inputs).hidden_states is None
    assert [state.shape for state in model(**inputs, output_hidden_states=True).hidden_states] == [(1, 4, 32)] * 3


def test_wrapping_leaves_the_encoder_as_it_was(encoder):
    from transformers import AutoModel

    loaded = AutoModel.from_pretrained(encoder)
    before = {name: value.clone() for name, value in loaded.state_dict().items()}
    model = BertclsModel(BertclsConfig(encoder_config=loaded.config.to_dict(), pooling="pooler"), loaded)
    torch.testing.assert_close(model.encoder.state_dict(), before, atol=0, rtol=0)
