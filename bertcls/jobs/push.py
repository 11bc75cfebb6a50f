"""Share a finished run's model on the Hub."""

import shlex
from pathlib import Path

from bertcls.errors import UserError
from bertcls.files import read_config
from bertcls.hub.file_names import TOKENIZER_FILES
from bertcls.hub.upload import PushError, check_access, commit
from bertcls.run_folder import read_results

CARD = "README.md"
# With the tokenizer's files, all that ever goes up. The rest of a run's folder holds the user's texts.
MODEL_FILES = (
    "config.json",
    "model.safetensors",
    "tokenizer_config.json",
    "configuration_bertcls.py",
    "modeling_bertcls.py",
    "pooling.py",
    CARD,
)
FOLDER_IN_CARD = b'"path/to/this/folder"'


def push(run: str | Path, repo_id: str, *, public: bool = False, token: str | None = None) -> str:
    """Uploads the model, its code and its card in one commit, and returns its URL.

    The repository is private unless `public` is set. The run's folder is only read.
    """
    folder = Path(run).expanduser()
    _check_finished(folder)
    # A `vocab.txt` that the run did not write is the user's own.
    written = set((read_results(folder) or {}).get("files", []))
    names = sorted({*MODEL_FILES, *written.intersection(TOKENIZER_FILES)})
    files: dict[str, Path | bytes] = {name: folder / name for name in names if (folder / name).is_file()}
    try:
        full_id = check_access(repo_id, public=public, token=token)
        files[CARD] = (folder / CARD).read_bytes().replace(FOLDER_IN_CARD, f'"{full_id}"'.encode())
        # An earlier model's tokenizer files would be loaded along with the new ones.
        return commit(full_id, files, obsolete=set(TOKENIZER_FILES) - set(files), token=token)
    except PushError as error:
        retry = shlex.join(["bertcls", "push", str(folder), repo_id, *(["--public"] if public else [])])
        how = "set HF_TOKEN and run" if token else "run"
        raise UserError(f"{error}\nThe model is safe in its folder. To try again, {how}:\n  {retry}") from None


def _check_finished(folder: Path) -> None:
    wanted = "Give the --output_dir of a finished bertcls run."
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. {wanted}")
    missing = [name for name in ("results.json", *MODEL_FILES) if not (folder / name).is_file()]
    if missing:
        raise UserError(f"{folder} lacks {', '.join(missing)}. {wanted}")
    if read_results(folder) is None:
        raise UserError(f"{folder / 'results.json'} is damaged or not from bertcls. {wanted}")
    model_type = read_config(folder).get("model_type")
    if model_type != "bertcls":
        raise UserError(f"{folder} holds a model of type {model_type!r}, not 'bertcls'. {wanted}")
