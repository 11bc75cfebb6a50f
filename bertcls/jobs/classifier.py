"""A saved model, loaded once, for `predict`, `evaluate`, `explain` and `export`."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from bertcls.data.columns import Columns
from bertcls.data.pairs import Pair
from bertcls.data.table import cell_text
from bertcls.engine import suitability
from bertcls.engine.rows import Rows
from bertcls.engine.tokenizing import BareTokenizer, saved_tokenizer
from bertcls.errors import UserError
from bertcls.files import is_ours, read_config
from bertcls.hub import model_folder
from bertcls.log import log, progress_bar, quiet_libraries
from bertcls.run_folder import MODEL_FORMAT
from bertcls.tasks import task_of
from bertcls.tasks.base import Predictions, Scored, all_logits
from bertcls.wording import excerpt

if TYPE_CHECKING:
    from bertcls.data.words import Reading
    from bertcls.engine.scorers import Exported, Scorer
    from bertcls.model import BertclsModel
    from bertcls.training.tokenizing import Tokenizer

FEWEST_ROWS_FOR_SHORTCUTS = 100  # They take a moment to set up.


class Classifier:
    """A run's folder or a model on the Hub. Pass it to `predict` in place of a name to load it only once.

    The config is read at once and the weights on first use, so a mistake in the input never waits for them.
    With `plain`, torch computes everything in fp32.
    """

    def __init__(
        self, model: str | Path, cache_dir: str | Path | None = None, use_cpu: bool = False, plain: bool = False
    ) -> None:
        self.name, self.use_cpu, self.plain = str(model), use_cpu, plain
        self.folder = model_folder(model, cache_dir)
        self.config = config = read_config(self.folder)
        if not is_ours(self.folder):
            raise UserError(f"{model} is not a model that bertcls trained. Give the --output_dir of a run.")
        if (version := config.get("format_version", 1)) > MODEL_FORMAT:
            raise UserError(
                f"{model} has format {version}, but this bertcls reads up to {MODEL_FORMAT}. Upgrade bertcls."
            )
        self.task, self.columns = task_of(config), Columns.of_config(config)
        self._busy = threading.Lock()
        self.cut = 0
        """How many texts so far were longer than the model's `max_length`."""

    @classmethod
    def of(
        cls, model: "str | Path | Classifier", cache_dir: str | Path | None = None, plain: bool = False
    ) -> "Classifier":
        if not isinstance(model, Classifier):
            return cls(model, cache_dir, plain=plain)
        if plain and not model.plain:
            raise UserError("A loaded model keeps its way of computing. Load it with Classifier(name, plain=True).")
        return model

    @cached_property
    @quiet_libraries()
    def loaded(self) -> tuple["BertclsModel", "Tokenizer"]:
        from bertcls.training.hardware import device_type
        from bertcls.training.loading import load_classifier, load_tokenizer
        from bertcls.training.tokenizing import Tokenizer

        model = load_classifier(self.folder).to(device_type(self.use_cpu))
        return model, Tokenizer(load_tokenizer(self.folder), model.config.kept_ends)

    def classify(
        self, texts: Sequence[str], numbers: np.ndarray | None, advance: Callable[[int], object], exact: bool = False
    ) -> Predictions:
        """The answers are those of `AutoModel` and `pipeline`. With `exact`, so are all their digits."""
        with self._scoring(texts, numbers, advance, exact) as scored:
            return self.task.predictions(scored, len(texts))

    def logits(self, texts: Sequence[str], numbers: np.ndarray | None, title: str) -> np.ndarray:
        with progress_bar(title, len(texts), "text") as bar, self._scoring(texts, numbers, bar.update, True) as scored:
            return all_logits(scored, len(texts), len(self.task.names))

    @contextmanager
    def _scoring(
        self, texts: Sequence[str], numbers: np.ndarray | None, advance: Callable[[int], object], exact: bool
    ) -> Iterator[Scored]:
        with self._busy:  # The tokenizer, the shortcuts and the rescoring change state while they run.
            rows = replace(self._tokenizer(texts), numbers=numbers)
            self.cut += int(rows.cut.sum())
            if self._bare_tokenizer and not self._prefers_gpu(rows):
                yield self._engine(rows, advance, exact)
                return

            from bertcls.training.path import choose_scoring_path
            from bertcls.training.scoring import scored_rows

            model, plain = self.loaded[0], self.plain or len(rows) < FEWEST_ROWS_FOR_SHORTCUTS
            with choose_scoring_path(model, plain).applied(model):
                yield scored_rows(model, rows, advance)

    @property
    def _tokenizer(self) -> BareTokenizer:
        return self._bare_tokenizer or self.loaded[1]

    @cached_property
    def _bare_tokenizer(self) -> BareTokenizer | None:
        """None where the engine does not apply."""
        config, files = self.config, ("model.safetensors", "tokenizer.json")
        as_saved = config.get("dtype") == "float32" and all((self.folder / name).is_file() for name in files)
        if "exported_as" in config or (as_saved and not self.plain and suitability.can_run(config["encoder_config"])):
            return saved_tokenizer(self.folder, config.get("kept_ends") or [], bool(self.columns.pair))
        return None

    @cached_property
    def _engine(self) -> "Scorer | Exported":
        from bertcls.engine.scorers import ONNX_FILE, Exported, Scorer

        if exported_as := self.config.get("exported_as"):
            return Exported(self.folder / ONNX_FILE, int8=exported_as == "onnx-int8")

        from bertcls.engine.model import Model
        from bertcls.engine.weights import SavedWeights

        return Scorer(Model(self.config, SavedWeights(self.folder), self._tokenizer.typed))

    def _prefers_gpu(self, rows: Rows) -> bool:
        """Once the model is on a GPU, it serves few rows too."""
        worth_asking = "loaded" in vars(self) or (suitability.is_much(rows) and suitability.may_have_gpu())
        if self.use_cpu or "exported_as" in self.config or not worth_asking:
            return False

        from bertcls.training.hardware import device_type

        return device_type() != "cpu"

    def read(self, texts: Sequence[str], numbers: np.ndarray | None) -> list["Reading"]:
        from bertcls.training.explaining import read

        with self._busy:
            return read(*self.loaded, texts, numbers)

    def as_text(self, given: Any) -> str:
        """For a model of pairs, from two texts or from the `text` and `text_pair` that a pipeline takes."""
        if not self.columns.pair:
            return cell_text(given)
        both = [given.get("text"), given.get("text_pair")] if isinstance(given, Mapping) else given
        if isinstance(both, str) or not isinstance(both, Sized) or len(both) != 2:
            raise UserError(
                f"This model reads pairs of texts, but got {excerpt(cell_text(given))}. Give two texts for each "
                "answer: as two arguments, on one line with a tab between them, or in Python as a tuple."
            )
        first, second = map(cell_text, cast(Iterable[Any], both))
        return Pair(first, second)

    def report_cut(self) -> int:
        """Says and returns how many texts were cut since the last report."""
        if self.cut:
            log.info(f"Texts cut at {self._tokenizer.max_length} tokens: {self.cut:,}.")
        cut, self.cut = self.cut, 0
        return cut
