"""From `train --push_to_hub` to a stranger's machine, through the real client and a stand-in Hub."""

import json
import os
import shlex
import shutil

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file

import bertcls
from bertcls import UserError
from tests.hub import stand_in
from tests.support import running, tiny

hub = stand_in.hub
MARKER = "zqxmarkerzqx"


def pushing(quick, folder, *extra):
    return [*running.as_flags(**quick, output_dir=folder, max_steps=3), "--push_to_hub", "--hub_model_id", "m", *extra]


def test_no_text_path_token_or_stray_file_goes_up(cli, hub, quick, tmp_path):
    hub.token = f"hf_{MARKER}"
    home = tmp_path / MARKER
    (home / "run").mkdir(parents=True)
    (home / "run/.env").write_text(f"KEY={MARKER}")
    (home / "run/vocab.txt").write_text(MARKER)
    data = tiny.write_csv(home / f"{MARKER}.csv", [(f"{text} {MARKER}", label) for text, label in tiny.reviews(60)])
    base = shutil.copytree(quick["model_name_or_path"], home / "base")
    flags = pushing(quick | {"model_name_or_path": base}, home / "run", "--hub_token", hub.token, "--save_steps", 1)
    done = cli("train", data, *flags)

    repo = hub.repos["ada/m"]
    assert repo.private and repo.files["model.safetensors"] == running.weights(home / "run")
    assert not any(MARKER.encode() in content for content in (hub.received, *repo.files.values()))
    assert MARKER.encode() in (home / "run/predictions.csv").read_bytes()
    assert hub.token not in done.out + done.err
    assert not any(hub.token.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_a_pushed_model_loads_by_name_without_the_package(cli, hub, trained, tmp_path):
    assert "ada/m" in cli("push", trained, "m", "--public").out
    example = hub.repos["ada/m"].files["README.md"].decode().split("```python\n")[1].split("```")[0]
    script = (
        f"{running.WITHOUT_PACKAGE}import json; say = print; print = lambda found: say(json.dumps(found))\n{example}"
    )
    (theirs,) = running.python(script, env=hub.environment(tmp_path / "elsewhere"), cwd=tmp_path)
    for source in (trained, "ada/m"):
        (ours,) = bertcls.predict(source, "Your text here.")
        assert (theirs["label"], theirs["score"]) == (ours["prediction"], pytest.approx(ours["confidence"], abs=1e-5))


@pytest.mark.parametrize("status", [401, 403, 429, 500])
def test_a_refusal_comes_before_training(cli, hub, quick, reviews, tmp_path, status):
    hub.fail(status, on="/api/")
    assert "Steps:" not in cli("train", reviews, *pushing(quick, tmp_path / "run"), code=2).err
    assert not (tmp_path / "run").exists()


def test_a_failed_push_leaves_the_model_and_prints_the_retry(cli, hub, quick, reviews, tmp_path):
    hub.fail(500, on="commit")
    retry = cli("train", reviews, *pushing(quick, tmp_path / "my run"), code=2).err.splitlines()[-1]
    hub.failures.clear()
    cli(*shlex.split(retry)[1:])
    assert hub.repos["ada/m"].files["model.safetensors"] == running.weights(tmp_path / "my run")


def test_the_card_has_valid_metadata_and_keeps_labels_as_text(train, hub, encoder, tmp_path):
    hub.add_model("someone/tiny", encoder)
    labels = ("<script>x</script>", "a | b", "[link](http://x)")
    results = train(
        tiny.write_csv(tmp_path / "data.csv", tiny.reviews(60, labels=labels)),
        model_name_or_path="someone/tiny",
        max_steps=2,
    )
    card = ModelCard.load(tmp_path / "run/README.md")
    assert (card.data.base_model, card.data.pipeline_tag) == ("someone/tiny", "text-classification")
    assert card.data.eval_results[0].metric_value == round(results["test"]["accuracy"], 4)
    assert not any(label in card.text for label in labels) and "&#60;script&#62;" in card.text


def test_a_cached_model_trains_without_the_hub(train, hub, encoder, tmp_path):
    hub.add_model("someone/tiny", encoder)
    train(into="online", model_name_or_path="someone/tiny", max_steps=2)
    with pytest.raises(UserError, match="someone/tinny"):
        train(model_name_or_path="someone/tinny")
    hub.stop()
    train(into="offline", model_name_or_path="someone/tiny", max_steps=2)
    assert running.weights(tmp_path / "online") == running.weights(tmp_path / "offline")


class Payload:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


def test_neither_pickles_nor_a_repository_s_code_are_run(train, encoder, trained, tmp_path):
    proof, base = tmp_path / "ran", shutil.copytree(encoder, tmp_path / "base")
    (base / "model.safetensors").unlink()
    torch.save({"weight": Payload(proof)}, base / "pytorch_model.bin")
    with pytest.raises(UserError, match="not safe to load"):
        train(model_name_or_path=base)

    code = f"import os; os.mkdir({str(proof)!r})"
    (base / "own.py").write_text(code)
    (base / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    with pytest.raises(UserError, match="never run"):
        train(model_name_or_path=base)

    altered = shutil.copytree(trained, tmp_path / "altered")
    for file in altered.glob("*.py"):
        file.write_text(code)
    assert bertcls.predict(altered, "great") == bertcls.predict(trained, "great")
    assert not proof.exists()


def test_a_checkpoint_that_lacks_weights_or_a_tokenizer_is_refused(train, encoder, tmp_path):
    base = shutil.copytree(encoder, tmp_path / "base")
    kept = {name: value.clone() for name, value in load_file(base / "model.safetensors").items() if ".1." not in name}
    save_file(kept, base / "model.safetensors", {"format": "pt"})
    with pytest.raises(UserError, match="lacks 16 of the model's weights"):
        train(model_name_or_path=base)
    shutil.copy(encoder / "model.safetensors", base)
    for file in base.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(UserError, match="tokenizer"):
        train(model_name_or_path=base)
