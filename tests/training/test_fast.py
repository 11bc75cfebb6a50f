"""Every shortcut against the plain model, and the choice among them."""

import copy
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from bertcls import Settings
from bertcls.engine.suitability import NARROWEST_FOR_INT8
from bertcls.model import BertclsConfig, BertclsModel
from bertcls.training import hardware
from bertcls.training.fast import first_token
from bertcls.training.fast.products import PRODUCTS, Product
from bertcls.training.path import ComputePath, choose_path
from tests.support import tiny

pytest.importorskip("numba")
from bertcls.training.fast import dropout, gelu, int8

SHORTCUTS = ("allocator", "first_token", "dropout", "adamw")
needs_avx2 = pytest.mark.skipif(not hardware.cpu_has("avx2"), reason="the CPU lacks AVX2")
needs_vnni = pytest.mark.skipif(not hardware.cpu_has("avx512_vnni"), reason="the CPU lacks AVX-512 VNNI")


def classifier(family="bert", pooling="cls", share=0.0, width=64):
    encoder = tiny.encoder(family, dropout=share, width=width)
    config = BertclsConfig(encoder_config=encoder.config.to_dict(), pooling=pooling, dropout=0, num_labels=3)
    return BertclsModel(config, encoder).train()


def logits_and_gradient(model):
    texts = [text for text, _ in tiny.reviews(12)]
    inputs = tiny.tokenizer()(texts, padding=True, return_tensors="pt", return_token_type_ids=False)
    model.zero_grad()
    output = model(**inputs, labels=torch.arange(12) % 3)
    output.loss.backward()
    return output.logits.detach(), torch.cat([weight.grad.to_dense().flatten() for weight in model.parameters()])


def error(found, wanted):
    return ((found - wanted).norm() / wanted.norm()).item()


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize("pooling", ["cls", "mean"])
@pytest.mark.parametrize(
    ("precision", "tolerance"),
    # fp32 only sums in another order. int8 rounds each operand by up to 1 part in 254 of its row's largest,
    # and int7 one of the two by twice that.
    [("fp32", 1e-5), pytest.param("int8", 0.03, marks=needs_vnni), pytest.param("int7", 0.05, marks=needs_avx2)],
)
def test_outputs_and_gradients_match_the_plain_model(family, pooling, precision, tolerance):
    model = classifier(family, pooling, share=1e-12)  # Runs the dropout code, and drops nothing.
    plain = logits_and_gradient(model)
    shortcuts = tuple(name for name in SHORTCUTS if name != "first_token" or pooling == "cls")
    with ComputePath("cpu", "a test", precision, shortcuts=shortcuts).applied(model):
        fast = logits_and_gradient(model)
    assert max(map(error, fast, plain)) < tolerance
    assert precision == "fp32" or error(fast[1], plain[1]) > 1e-4
    assert all(map(torch.equal, logits_and_gradient(model), plain)), "The model must leave as it came."


@pytest.mark.parametrize(("family", "count"), [("bert", 4), ("distilbert", 4), ("modernbert", 3)])
def test_the_maps_that_need_the_first_token_alone(family, count):
    """The query, the attention's output and the two of the feed-forward. ModernBERT's query is fused."""
    assert len(first_token.find(classifier(family))) == count


def test_dropout_drops_its_share_independently_and_alike_in_both_passes():
    torch.manual_seed(0)
    values = torch.ones(500, 2000, requires_grad=True)
    first, second = (dropout._Dropout.apply(values, 0.1, 1 / 0.9) for _ in range(2))
    first.sum().backward()
    assert torch.equal(values.grad, first) and first.unique().tolist() == [0, pytest.approx(1 / 0.9)]
    dropped = first == 0
    assert dropped.float().mean() == pytest.approx(0.1, abs=1e-3)  # Three standard errors.
    for other in (second == 0, dropped.roll(1, 0), dropped.roll(1, 1)):
        assert (dropped & other).float().mean() == pytest.approx(0.01, abs=4e-4)


def test_gelu_and_its_slope():
    values = torch.linspace(-30, 30, 6001)[None].requires_grad_()
    fast, plain = gelu._Gelu.apply(values), torch.nn.functional.gelu(values)
    torch.testing.assert_close(fast, plain, atol=3e-4, rtol=0)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), values) for each in (fast, plain)), atol=3e-4, rtol=0)


@pytest.mark.parametrize("precision", [pytest.param("int8", marks=needs_vnni), pytest.param("int7", marks=needs_avx2)])
def test_int8_keeps_its_accuracy_beside_huge_features_and_passes_nan_on(precision):
    torch.manual_seed(0)
    layer, inputs, direction = torch.nn.Linear(96, 80), torch.randn(2, 50, 96), torch.randn(2, 50, 80)
    inputs[..., [3, 40]] *= 300
    inputs.requires_grad_()

    def results():
        output = layer(inputs)
        of_inputs, of_weight, of_bias = torch.autograd.grad(output, [inputs, *layer.parameters()], direction)
        return (
            output - inputs[..., [3, 40]] @ layer.weight[:, [3, 40]].T,
            of_inputs,
            of_weight[:, 4:40],
            of_weight,
            of_bias,
        )

    plain = results()
    with int8.applied(layer, PRODUCTS[precision]):
        assert max(map(error, results(), plain)) < 2.6 / PRODUCTS[precision].levels
        assert layer(inputs.index_fill(1, torch.tensor([7]), torch.nan))[:, 7].isnan().all()


@needs_vnni
def test_recomputed_activations_give_the_same_gradient():
    model, found = classifier(share=0.1), []
    for each in (model, copy.deepcopy(model)):
        if found:
            each.gradient_checkpointing_enable()
        with ComputePath("cpu", "a test", "int8", shortcuts=SHORTCUTS).applied(each):
            torch.manual_seed(0)
            found.append(logits_and_gradient(each)[1])
    torch.testing.assert_close(*found)


@pytest.mark.parametrize(
    ("features", "flags", "precision", "reason"),
    [
        ({"avx512_vnni", "avx512_bf16"}, {}, "int8", "has VNNI"),
        ({"avx512_vnni"}, {}, "int8", "has VNNI"),
        ({"avx512_vnni", "amx_bf16"}, {}, "bf16", "AMX"),
        (set(), {}, "fp32", "lacks AVX2"),
        ({"avx2"}, {}, "int7", "has AVX2"),
        ({"avx512_vnni", "avx512_bf16"}, {"int8": False}, "bf16", "--int8 was turned off"),
        ({"avx512_vnni", "avx512_bf16"}, {"bf16": False}, "fp32", "--bf16 was turned off"),
        ({"avx512_vnni", "avx512_bf16"}, {"freeze_encoder": True}, "bf16", "has bf16"),
    ],
)
def test_the_choice_follows_the_cpu(monkeypatch, features, flags, precision, reason):
    monkeypatch.setattr(hardware, "cpu_has", lambda *names: bool(features) and bool({"avx2", *features} & set(names)))
    monkeypatch.setattr(Product, "is_exact", lambda _: True)
    chosen = choose_path(classifier(width=NARROWEST_FOR_INT8), Settings().override(use_cpu=True, **flags))
    assert chosen.precision == precision and reason in chosen.reason


def test_mean_pooling_needs_every_token():
    assert "first_token" not in choose_path(classifier(pooling="mean"), Settings().override(use_cpu=True)).shortcuts


def test_plain_turns_everything_off():
    chosen = choose_path(classifier(), Settings(plain=True).override(use_cpu=True))
    assert chosen == ComputePath("cpu", "--plain was given")


def test_without_numba_the_next_best_path_runs(monkeypatch):
    monkeypatch.setitem(sys.modules, "bertcls.training.fast.kernels", None)
    monkeypatch.delattr("bertcls.training.fast.kernels")
    chosen = choose_path(classifier(width=NARROWEST_FOR_INT8), Settings().override(use_cpu=True))
    assert chosen.precision != "int8" and "dropout" not in chosen.shortcuts and "Numba did not load" in chosen.reason


@needs_avx2
def test_seven_bits_learn(train, tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "cpu_has", lambda *names: "avx2" in names)
    base = tiny.save_encoder(tmp_path / "base", width=NARROWEST_FOR_INT8)
    results = train(model_name_or_path=base, learning_rate=1e-3, max_steps=20, use_cpu=True)
    assert results["path"]["precision"] == "int7" and results["test"]["accuracy"] > 0.9


@needs_avx2
def test_seven_bits_do_not_saturate_where_the_cpu_has_only_avx2():
    script = "from bertcls.training.fast.products import PRODUCTS; print(PRODUCTS['int7'].is_exact())"
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=capped, text=True).strip() == "True"


@needs_avx2
def test_a_product_that_saturates_is_not_used(monkeypatch):
    def saturating(self, left, right, left_is_narrow=False):
        return (left.astype(int) @ right).clip(-(2**15), 2**15 - 1)

    for product in PRODUCTS.values():
        monkeypatch.setattr(type(product), "__call__", saturating)
    monkeypatch.setattr(hardware, "cpu_has", lambda *names: "avx2" in names)
    chosen = choose_path(classifier(width=NARROWEST_FOR_INT8), Settings().override(use_cpu=True))
    assert chosen.precision == "fp32" and "failed a check" in chosen.reason


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)])
def test_attention_with_dropout_matches_one_with_the_same_mask(dtype, tolerance):
    torch.manual_seed(0)
    inputs = query, key, value = [torch.randn(3, 2, 20, 16, requires_grad=True) for _ in range(3)]
    torch.manual_seed(1)
    fast, _ = dropout._attention(dtype, None, query, key, value, None, dropout=0.25)
    torch.manual_seed(1)
    kept = dropout._Dropout.apply(torch.ones(3, 2, 20, 20), 0.25, 1 / 0.75)
    plain = (((query @ key.mT / 4).softmax(dim=-1) * kept) @ value).transpose(1, 2)
    direction = torch.randn(plain.shape)
    found, wanted = ((each, *torch.autograd.grad(each, inputs, direction)) for each in (fast, plain))
    assert max(map(error, found, wanted)) < tolerance


@pytest.mark.parametrize(("tokens", "shared_heads"), [(9, 1), (9, 2), (dropout.LONGEST_UNFUSED + 1, 1)])
def test_attention_without_dropout_matches_torch(tokens, shared_heads):
    torch.manual_seed(0)
    query, key = torch.randn(2, 4, tokens, 8), torch.randn(2, 4 // shared_heads, tokens, 8)
    mask = (torch.arange(tokens) < 7).expand(2, 1, tokens, tokens)
    module = SimpleNamespace(num_key_value_groups=shared_heads, is_causal=False)
    found, _ = dropout._attention(torch.float32, module, query, key, key, mask)
    wanted = torch.nn.functional.scaled_dot_product_attention(query, key, key, mask, enable_gqa=True)
    torch.testing.assert_close(found, wanted.transpose(1, 2))


def test_with_no_folder_for_its_cache_the_next_best_path_runs(monkeypatch):
    def refuse(_):
        raise RuntimeError("cannot cache function")

    monkeypatch.setattr("numba.core.dispatcher.Dispatcher.enable_caching", refuse)
    monkeypatch.delitem(sys.modules, "bertcls.training.fast.rounding")
    monkeypatch.delattr("bertcls.training.fast.rounding")
    chosen = choose_path(classifier(width=NARROWEST_FOR_INT8), Settings().override(use_cpu=True))
    assert not {"dropout", "adamw"} & set(chosen.shortcuts) and "cannot cache" in chosen.reason
