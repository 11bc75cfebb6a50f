"""What a folder holds: files or subfolders named after splits, or one subfolder a class."""

import re
from collections import Counter
from pathlib import Path

from bertcls.data.decoding import encoding_of, open_text
from bertcls.data.formats import DATA_SUFFIXES
from bertcls.data.spool import Spool
from bertcls.data.table import MAX_CELL_CHARACTERS, Table
from bertcls.errors import UserError
from bertcls.wording import counted, listing

SPLIT_WORDS = {
    "train": {"train", "training", "trainset", "训练", "训练集"},
    "validation": {"validation", "valid", "val", "dev", "development", "验证", "验证集"},
    "test": {"test", "testing", "testset", "测试", "测试集"},
}
_NOT_DATA = re.compile(r"readme|licen[cs]e|dataset_infos?$", re.IGNORECASE)
_SHARD = re.compile(r".*-\d{5}-of-\d{5}.*\.parquet")


def find_splits(folder: Path) -> dict[str, list[Path]]:
    """For each split: one file, the shards of one, or a folder of classes."""
    entries = _entries(folder)
    files = [entry for entry in entries if _is_data_file(entry)]
    folders = [entry for entry in entries if entry.is_dir()]
    if len(files) == 1 and not folders:
        return {"train": files}
    splits = {split: found for split in SPLIT_WORDS if (found := _named(split, files))}
    if splits:
        _check_distinct(splits)
        return splits
    named = {split: found[0] for split in SPLIT_WORDS if (found := _named(split, folders, exact=True))}
    # Beside other folders of documents, one called "training" or "test" is a class.
    others = [other for other in folders if other not in named.values()]
    if named and ({"train", "test"} <= named.keys() or not any(map(_has_documents, others))):
        return {split: _only_split(found) for split, found in named.items()}
    tables = [file for file in files if file.suffix.lower() != ".txt"]
    if len(folders) > 1 and (not tables or all(map(_has_documents, folders))):
        return {"train": [folder]}
    if len(tables or files) == 1 or _are_shards(tables):
        return {"train": tables or files}
    if len(folders) == 1 and not files:
        return find_splits(folders[0])
    raise UserError(
        f"{folder} should hold one data file, files named train, dev and test, or one subfolder a class, "
        f"but holds {_listed(entries) or 'nothing'}. Give the path of the file to read."
    )


def read_class_folders(folder: Path, encoding: str | None) -> Table:
    """Each file under a subfolder is a text of that class."""
    spool = Spool(str(folder))
    codecs: Counter[str] = Counter()
    skipped = [entry for entry in _entries(folder) if not entry.is_dir()]
    for subfolder in filter(Path.is_dir, _entries(folder)):
        for path in _files_under(subfolder):
            if not _is_document(path):
                skipped.append(path)
                continue
            codec = encoding_of(path, encoding)
            codecs[codec] += 1
            with open_text(path, codec) as file:
                text = re.sub(r"\r\n?", "\n", file.read(2 * MAX_CELL_CHARACTERS + 2))
            spool.add([text.strip(), subfolder.name, path.relative_to(folder).as_posix()])
    if not codecs:
        raise UserError(
            f"The subfolders of {folder} should hold one text file a document, but hold none. "
            "Give the path of the file to read."
        )
    notes = [
        f"Read {counted(count, 'file')} as {codec}; --encoding overrides that."
        for codec, count in codecs.items()
        if codec != "utf-8" and not encoding
    ]
    if skipped:
        notes.append(f"Skipped {counted(len(skipped), 'file')} besides the classes' texts: {_listed(skipped)}.")
    return spool.table(["text", "label", "file"], notes)


def _entries(folder: Path) -> list[Path]:
    """Without the litter of systems and editors."""
    litter = re.compile(r"\.|~\$|__MACOSX$|__pycache__$|thumbs\.db$|desktop\.ini$", re.IGNORECASE)
    return sorted(entry for entry in folder.iterdir() if not litter.match(entry.name))


def _files_under(folder: Path) -> list[Path]:
    paths = []
    for entry in _entries(folder):
        paths += _files_under(entry) if entry.is_dir() and not entry.is_symlink() else [entry]
    return paths


def _is_data_file(path: Path) -> bool:
    known = path.suffix.lower() in DATA_SUFFIXES or not path.suffix
    return known and path.is_file() and not _NOT_DATA.match(path.stem)


def _is_document(path: Path) -> bool:
    plain = re.fullmatch(r"(\.(txt|text|md|rst|eml|html?|log|\d+|[0-9a-f]{32}))?", path.suffix.lower())
    return plain is not None and path.is_file()


def _has_documents(folder: Path) -> bool:
    return any(_is_document(path) and not _NOT_DATA.match(path.stem) for path in _files_under(folder))


def _named(split: str, paths: list[Path], exact: bool = False) -> list[Path]:
    words = SPLIT_WORDS[split]
    found = [path for path in paths if path.stem.lower() in words]
    if not found and not exact:
        others = set().union(*SPLIT_WORDS.values())
        found = [path for path in paths if words & _words(path.stem) and path.stem.lower() not in others]
    if len(found) > 1 and not _are_shards(found):
        raise UserError(
            f"{found[0].parent} should hold one {split} file, but holds {_listed(found)}. "
            "Give the path of the one to read, or move the others away."
        )
    return found


def _words(stem: str) -> set[str]:
    return set(re.findall(r"[a-z]+|[一-鿿]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem).lower()))


def _are_shards(paths: list[Path]) -> bool:
    stems = {re.sub(r"-\d{5}-of-.*", "", path.name) for path in paths}
    return len(stems) == 1 and all(_SHARD.fullmatch(path.name) for path in paths)


def _check_distinct(splits: dict[str, list[Path]]) -> None:
    for path, count in Counter(paths[0] for paths in splits.values()).items():
        if count > 1:
            raise UserError(f"{path} is named after more than one split. Rename it, or give its path.")


def _only_split(folder: Path) -> list[Path]:
    entries = _entries(folder)
    if len(entries) == 1 and entries[0].is_dir() and _has_documents(entries[0]):
        return [folder]  # A small test split may have one class only.
    found = list(find_splits(folder).values())
    if len(found) > 1:
        raise UserError(f"{folder} should hold one split, but holds several. Give the path of that folder.")
    return found[0]


def _listed(paths: list[Path]) -> str:
    return listing((path.name for path in paths), most=5)
