"""The package as it is installed."""

import os
import shutil
import sys
import zipfile

from tests.support import running, tiny


def test_the_wheel_and_a_copied_recipe_work_outside_the_checkout(encoder, tmp_path):
    running.run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=running.ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    shutil.copy(running.ROOT / "recipes/sentiment_csv.py", tmp_path)
    tiny.write_csv(tmp_path / "sentiment_data.csv", tiny.reviews(30))

    where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert running.python("import bertcls, json; print(json.dumps(bertcls.__file__))", **where).startswith(
        str(tmp_path)
    )
    running.run(sys.executable, "sentiment_csv.py", "--model_name_or_path", encoder, **where)
    assert running.run(*running.BERTCLS, "predict", "runs/sentiment", "so", **where).stdout.split()[0] in tiny.WORDS
