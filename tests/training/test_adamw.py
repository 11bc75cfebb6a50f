"""Our AdamW against torch's, and the rates at which the weights learn."""

import copy

import pytest
import torch
from safetensors.torch import load_file

from tests.support import tiny

pytest.importorskip("numba")
from bertcls.training.fast import adamw

OPTIONS = {"lr": 1e-2, "weight_decay": 0.1, "eps": 1e-5}  # A large eps keeps gradients near 0 from being all noise.


def add_gradients(encoder, step):
    """Two batches, from a range of tokens that moves on, so that some rest and some never come."""
    chance = torch.Generator().manual_seed(step)
    for _ in range(2):
        ids = torch.randint(5 * step, 5 * step + 12, (3, 7), generator=chance)
        states = encoder(input_ids=ids).last_hidden_state
        (states * torch.randn(states.shape, generator=chance)).mean().backward()


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize("limit", [0, 0.05, 1e3], ids=["no clipping", "clipped", "within the limit"])
def test_it_steps_as_torch_does_and_goes_on_from_its_state(family, limit):
    plain = tiny.encoder(family).eval()
    fast = copy.deepcopy(plain)
    theirs, ours = (
        torch.optim.AdamW(plain.parameters(), fused=True, **OPTIONS),
        adamw.AdamW(fast.parameters(), **OPTIONS),
    )
    with adamw.sparse_embeddings(fast):
        for step in range(6):
            if step == 3:
                ours = adamw.AdamW(fast.parameters(), **OPTIONS)
                ours.load_state_dict(copy.deepcopy(theirs.state_dict()))
            for encoder in (plain, fast):
                encoder.zero_grad()
                add_gradients(encoder, step)
            assert fast.get_input_embeddings().weight.grad.is_sparse
            norm = torch.nn.utils.clip_grad_norm_(plain.parameters(), limit or torch.inf)
            assert ours.clip(limit) == pytest.approx(norm.item(), rel=1e-3) and norm > 0.05
            theirs.step()
            ours.step()
    # Sums in another order, against steps of 1e-2.
    torch.testing.assert_close(fast.state_dict(), plain.state_dict(), atol=2e-5, rtol=0)


def weights_after(train, tmp_path, into, **flags):
    results = train(into=into, warmup_steps=0, eval_strategy="no", use_cpu=True, **flags)
    return load_file(tmp_path / into / "model.safetensors"), results


def test_a_run_on_the_fast_path_ends_where_a_plain_one_does(train, tmp_path):
    flags = {"dropout": 0, "encoder_dropout": False, "train_sampling_strategy": "random", "adam_epsilon": 1e-5}
    flags |= {"max_steps": 6, "gradient_accumulation_steps": 2, "max_grad_norm": 0.01, "bf16": False}
    plain, _ = weights_after(train, tmp_path, "plain", plain=True, **flags)
    fast, results = weights_after(train, tmp_path, "fast", **flags)
    assert "adamw" in results["path"]["shortcuts"]
    torch.testing.assert_close(fast, plain, atol=2e-5, rtol=0)


@pytest.mark.parametrize("flags", [{}, {"plain": True}, {"optim": "adafactor"}], ids=str)
def test_the_head_and_the_pooling_learn_at_their_own_rate(train, tmp_path, flags):
    flags = flags | {"max_steps": 2, "learning_rate": 0, "pooling": "attention"}
    start, _ = weights_after(train, tmp_path, "start", **flags)
    end, _ = weights_after(train, tmp_path, "end", head_learning_rate=0.01, **flags)
    assert {name.split(".")[0] for name in start if not start[name].equal(end[name])} == {"classifier", "pooling"}
