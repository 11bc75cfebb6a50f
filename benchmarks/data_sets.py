"""The recipes' data sets, as they lie under a data folder."""

import runpy
from pathlib import Path

from bertcls import Settings

RECIPES = Path(__file__).parents[1] / "recipes"
FOLDERS = {
    "agnews": "ag_news",
    **{name: name for name in ("chnsenticorp", "sst2", "banking77", "goemotions", "mrpc", "stsb")},
}
_OF_THE_DATA = ("data_dir", "text_column", "text_pair_column", "label_column", "task", "class_names", "test_split")


def recipe(name: str, data_dir: Path) -> Settings:
    return runpy.run_path(str(RECIPES / f"{name}.py"))["RECIPE"].override(data_dir=data_dir / FOLDERS.get(name, name))


def data_settings(name: str, data_dir: Path) -> Settings:
    """What a recipe says of its data, and nothing of how it trains."""
    whole = recipe(name, data_dir)
    return Settings(**{field: getattr(whole, field) for field in _OF_THE_DATA})
