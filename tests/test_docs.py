"""The manual's examples run, with a tiny encoder in place of the download."""

import io
import re
import shlex
import shutil
import sys

import pytest

from bertcls.defaults import ENCODERS
from tests.support import running


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (running.ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def after_the_demo(tmp_path, train, monkeypatch):
    shutil.copytree(running.ROOT / "examples", tmp_path / "examples")
    train(tmp_path / "examples/tickets.csv", into="runs/demo", max_steps=2)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/using.md", "docs/python.md"])
def test_python_examples(page, encoder, capsys):
    for block in blocks(page, "python"):
        exec(block.replace("sentence-transformers/all-MiniLM-L6-v2", encoder.as_posix()), {})
    assert re.search("'(score|confidence)':", capsys.readouterr().out)


@pytest.mark.parametrize(
    "page", ["README.zh.md", *(f"docs/{name}.md" for name in ("using", "reports", "audit", "comparing", "deployment"))]
)
def test_commands(page, cli, encoder, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"great\n")))
    script = "".join(blocks(page, "bash")).replace("sentence-transformers/all-MiniLM-L6-v2", encoder.as_posix())
    monkeypatch.setattr("bertcls.jobs.audit.ENGLISH_ENCODER", encoder)
    monkeypatch.setitem(ENCODERS, "zh", str(encoder))
    lines = [
        line for line in script.replace("\\\n", "").splitlines() if line.startswith("bertcls") and "DATA" not in line
    ]
    assert lines
    for line in lines:
        words = shlex.split(line.partition(" < ")[0], comments=True)[1:]
        done = cli(*words, *(["--max_steps", 2] if words[0] in ("compare", "train") else []))
        assert done.out or "Rows written" in done.err
    for line in re.findall("^python (exports/.*)", script, re.MULTILINE):
        assert "prediction" in running.run(sys.executable, *shlex.split(line)).stdout
    if page.startswith("README"):
        exec(blocks(page, "python")[0], {})
