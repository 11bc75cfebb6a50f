"""A saved folder gives the same model in a new process, with and without the package."""

import json
import os
import shutil

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, BertModel, pipeline

import bertcls
from bertcls.jobs import run as run_job
from bertcls.model.pooling import POOLINGS
from tests.support import running, tiny

TEXTS = ["the lamp was great", "awful", "so very plain and usual this chair"]
DESCRIBE = """
import hashlib, json, sys, torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

def describe(model, tokenizer, texts):
    with torch.no_grad():
        logits = model.eval()(**tokenizer(texts, padding=True, return_tensors="pt")).logits
    tensors = {name: hashlib.sha1(value.numpy().tobytes()).hexdigest() for name, value in model.state_dict().items()}
    return {"logits": logits.tolist(), "tensors": tensors, "labels": list(model.config.id2label.items())}
"""
LOAD = """
texts, found = json.loads(sys.argv[1]), []
for folder in sys.argv[2:]:
    tokenizer = AutoTokenizer.from_pretrained(folder, **options)
    loaders = (AutoModel, AutoModelForSequenceClassification)
    models = [loader.from_pretrained(folder, **options) for loader in loaders]
    models.append(pipeline("text-classification", folder, device="cpu", **options).model)
    found.append([describe(model, tokenizer, texts) for model in models])
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory, reviews, quick):
    """For each pooling, the folder and what the model was as it was saved."""
    scope, save_model, found = {}, run_job.save_model, {}
    exec(DESCRIBE, scope)

    def describing(model, tokenizer, staged):
        found[staged.parent] = json.loads(json.dumps(scope["describe"](model.cpu(), tokenizer, TEXTS)))
        save_model(model, tokenizer, staged)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run_job, "save_model", describing)
        for pooling in POOLINGS:
            bertcls.train(reviews, output_dir=tmp_path_factory.mktemp(pooling), pooling=pooling, max_steps=5, **quick)
    return found


@pytest.mark.parametrize(
    "preamble",
    [
        "import bertcls.model; options = {}\n",
        running.WITHOUT_PACKAGE + "options = {'trust_remote_code': True}\n",
    ],
    ids=["with the package", "without it"],
)
def test_every_tensor_and_logit_survives(saved, preamble):
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    loaded = running.python(preamble + DESCRIBE + LOAD, json.dumps(TEXTS), *saved, env=environment)
    assert loaded == [[expected] * 3 for expected in saved.values()]


def test_the_folder_cannot_pass_for_a_stock_bert(trained):
    assert json.loads((trained / "config.json").read_bytes())["model_type"] == "bertcls"
    assert not isinstance(AutoModel.from_pretrained(trained), BertModel)


def test_a_long_text_is_cut_alike_by_pipeline_and_predict(trained):
    texts = ["great " * 22 + "awful " * 2000, "", *TEXTS]
    assert AutoTokenizer.from_pretrained(trained).model_max_length == 24
    piped = pipeline("text-classification", str(trained))(texts, truncation=True)
    ours = bertcls.predict(trained, texts)
    assert ours[0]["prediction"] == "good"
    for text, theirs, own in zip(texts, piped, ours, strict=True):
        if text:
            assert (own["prediction"], own["confidence"]) == (
                theirs["label"],
                pytest.approx(theirs["score"], abs=1e-5),
            )


def test_a_loaded_model_saves_and_loads_again(trained, tmp_path):
    model = AutoModel.from_pretrained(trained)
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path).state_dict(), model.state_dict(), atol=0, rtol=0)
    assert AutoModel.from_pretrained(tmp_path, dtype=torch.bfloat16)(torch.tensor([[2, 5, 3]])).logits.shape == (1, 3)


@pytest.mark.parametrize("family", tiny.FAMILIES[1:])
def test_other_families_train_and_load(train, tmp_path, family):
    base = tiny.save_encoder(tmp_path / "base", family=family)
    results = train(model_name_or_path=base, pooling="mean")
    assert results["test"]["accuracy"] > 0.9
    assert bertcls.evaluate(tmp_path / "run", tmp_path / "run" / "predictions.csv") == results["test"]


def test_the_folder_alone_decides_casing(train, tmp_path):
    base = tiny.save_encoder(tmp_path / "base", lower_case=False)
    train(model_name_or_path=base, max_steps=1)
    shutil.rmtree(base)
    assert bertcls.tokens(tmp_path / "run", "great Great")["unknown"] == ["Great"]


def test_a_later_format_is_refused(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "later")
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    with pytest.raises(bertcls.UserError, match="format 99.*Upgrade bertcls"):
        bertcls.predict(folder, "great")


def test_the_model_and_the_trainer_import_without_datasets_or_evaluate():
    script = "import sys; sys.modules.update(datasets=None, evaluate=None)\n"
    assert running.python(script + "import bertcls.training.fitting, bertcls.training.frozen; print(1)") == 1
