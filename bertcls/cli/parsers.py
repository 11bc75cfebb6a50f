"""The commands and their flags. A flag that is not given is left out, so the defaults live with the jobs."""

import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from itertools import pairwise
from typing import Any, NoReturn

from bertcls.errors import UserError, did_you_mean
from bertcls.settings import COMPARED, Settings

COMMANDS = {
    "train": "train a classifier on a file, a folder or a Hub data set",
    "inspect": "describe the data as training would read it",
    "predict": "label texts, standard input or a file",
    "evaluate": "score a model on labelled data",
    "compare": "train over poolings, seeds or other settings, and test the differences",
    "explain": "show which words of a text drove its prediction",
    "audit": "rank the rows whose label is probably wrong",
    "tokens": "show what a model's tokenizer makes of a text",
    "export": "write a model as ONNX, or as a stock transformers classifier",
    "push": "upload a finished run's model to the Hub",
}
TRAINER_FLAGS = (
    "Every field of transformers.TrainingArguments is a flag too, such as --learning_rate, "
    "--num_train_epochs, --per_device_train_batch_size, --seed and --save_steps."
)


def _sample_size(value: str) -> int | str:
    if value != "all" and not value.isdecimal():
        raise ArgumentTypeError(f"should be a number of rows or 'all', but is {value!r}")
    return value if value == "all" else int(value)


def _yes_or_no(value: str) -> bool:
    """The Trainer's switches take an optional value, so ours do too."""
    if value.lower() not in ("true", "false"):
        raise ArgumentTypeError(f"takes no value, or true or false, but got {value!r}")
    return value.lower() == "true"


_COLUMNS = ("text_column", "label_column", "numeric_columns")
_SWITCH = {"nargs": "?", "const": True, "type": _yes_or_no, "metavar": "BOOL"}
_KINDS: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("freeze_encoder", "int8", "cuda_graphs", "plain", "encoder_dropout", "nested_texts"), _SWITCH),
    **dict.fromkeys(("overwrite", "push_to_hub", "public"), _SWITCH),
    **{name: {"type": int, "metavar": "N"} for name in ("max_length", "freeze_layers", "early_stopping_patience")},
    **{name: {"type": float, "metavar": "X"} for name in ("dropout", "head_learning_rate", "target_accuracy")},
    **{name: {"type": _sample_size, "metavar": "N|all"} for name in ("max_train_samples", "max_test_samples")},
    **{name: {"nargs": "+", "metavar": "COLUMN"} for name in _COLUMNS},
    "class_weights": {"nargs": "?", "const": "balanced"},
    "add_tokens": {"nargs": "+", "metavar": "WORD"},
}
_HELP = {entry.name: entry.metadata["help"] for entry in fields(Settings) if "help" in entry.metadata}
_READING = ("text_column", "encoding", "cache_dir")


class Parser(ArgumentParser):
    def __init__(self, prog: str, **options: Any) -> None:
        super().__init__(prog, argument_default=SUPPRESS, allow_abbrev=False, conflict_handler="resolve", **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")

    def add_settings(self, *names: str) -> None:
        for name in names:
            spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
            self.add_argument(f"--{name}", help=_HELP[name].replace("%", "%%"), **_KINDS.get(name, {}))
            for other in list(spellings)[1:]:
                self.add_argument(other, dest=name, help=SUPPRESS, **_KINDS.get(name, {}))

    def unknown_flags(self, argv: Sequence[str]) -> list[str]:
        before_separator = argv[: argv.index("--")] if "--" in argv else argv
        flags = (word.partition("=")[0] for word in before_separator if word.startswith("--") and " " not in word)
        return [flag for flag in flags if flag not in self._option_string_actions]

    def read(self, argv: Sequence[str]) -> dict[str, Any]:
        for flag in self.unknown_flags(argv):
            known = (name for name in self._option_string_actions if "-" not in name[2:])
            raise UserError(f"Unknown flag {flag}.{did_you_mean(flag, known)}")
        parse = self.parse_args if "--" in argv else self.parse_intermixed_args
        try:
            return vars(parse(argv))
        except UserError as error:
            # In `--label_column stars reviews.csv` or `--overwrite reviews.csv`, the file is not the flag's.
            for action in self._actions:
                if action.dest in _COLUMNS and "required" in str(error):
                    action.nargs = 1
            with suppress(UserError):
                return vars(parse([self._closed(*pair) for pair in pairwise([*argv, ""])]))
            raise

    def _closed(self, word: str, following: str) -> str:
        action = self._option_string_actions.get(word)
        is_switch = action is not None and action.nargs == "?" and action.const is True
        return f"{word}=true" if is_switch and following.lower() not in ("true", "false") else word


def read_command(argv: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The command's name and what was given for it."""
    if not argv or argv[0] in ("-h", "--help"):
        listed = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
        print(f"usage: bertcls COMMAND [flags]\n\nFine-tune BERT text classifiers.\n\n{listed}\n")
        print("Start with `bertcls train reviews.csv`. `bertcls COMMAND --help` lists a command's flags.")
        sys.exit(0)
    command, *rest = argv
    if command == "--version":
        from importlib.metadata import version

        print(f"bertcls {version('bertcls')}")
        sys.exit(0)
    if command not in COMMANDS:
        raise UserError(
            f"Unknown command {command!r}.{did_you_mean(command, COMMANDS)} Choose from: {', '.join(COMMANDS)}."
        )
    if command in ("train", "compare"):
        return command, read_training_flags(f"bertcls {command}", rest, command)
    return command, _parser_of(command).read(rest)


def read_training_flags(prog: str, argv: Sequence[str], command: str | None = None) -> dict[str, Any]:
    """The Trainer's flags take seconds to import, so they are added only if ours do not suffice."""

    def parser_with(*parents: ArgumentParser) -> Parser:
        parser = Parser(prog, description=COMMANDS.get(command or ""), epilog=TRAINER_FLAGS, parents=parents)
        if command:
            parser.add_argument("data", metavar="DATA", help="a file, a folder or the id of a Hub data set")
        parser.add_settings(*_HELP)
        if command == "compare":
            _add_compared(parser)
        return parser

    parser = parser_with()
    return (parser_with(_trainer_parser()) if parser.unknown_flags(argv) else parser).read(argv)


def _add_compared(parser: Parser) -> None:
    parser.usage = "%(prog)s DATA_OR_RECIPE [flags]"
    parser.add_argument("--seeds", nargs="+", type=int, metavar="N", help="one run for each (default: 0 1 2)")
    for name, (_, kind) in COMPARED.items():
        spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
        default = " (default: cls mean attention)" if name == "pooling" else ""
        parser.add_argument(*spellings, nargs="+", metavar="X", type=kind, help=f"one or more to compare{default}")


def _trainer_parser() -> ArgumentParser:
    from transformers import HfArgumentParser, TrainingArguments

    parser = HfArgumentParser(TrainingArguments, add_help=False)
    for action in parser._actions:
        action.default = SUPPRESS
    return parser


def _parser_of(command: str) -> Parser:
    parser = Parser(f"bertcls {command}", description=COMMANDS[command])
    add = parser.add_argument
    if command == "push":
        add("run", metavar="RUN", help="the --output_dir of a finished run")
        add("repo_id", metavar="REPO_ID", help="the model's name on the Hub")
        parser.add_settings("public", "hub_token")
        return parser

    if command not in ("inspect", "audit"):
        add("model", metavar="MODEL", help="a model's folder, or its name on the Hub")
    if command in ("inspect", "evaluate", "audit"):
        add("data", metavar="DATA", help="a file, a folder or the id of a Hub data set")
        parser.add_settings("label_column", *_READING)
    if command in ("inspect", "evaluate", "predict"):
        parser.add_settings("text_pair_column", "numeric_columns")
    if command in ("inspect", "audit"):
        parser.add_settings("task")
    if command == "inspect":
        add("--output", metavar="FILE", help="write the table as it was read: .csv, .jsonl or .parquet")
    if command == "audit":
        add("--output", metavar="FILE", required=True, help="the rows, most suspect first: .csv, .jsonl or .parquet")
        add("--model_name_or_path", metavar="MODEL", help="a sentence encoder (default: a MiniLM, by language)")
        add("--max_length", type=int, metavar="N", help="tokens kept of a text (default: 128)")
        add("--seed", type=int, metavar="N", help="chooses the folds")
        return parser
    if command == "evaluate":
        add("--report", metavar="FILE", help="write a report to this .html file, and its Markdown beside it")
    if command in ("predict", "evaluate"):
        add("--plain", action="store_true", help="score every row with torch in fp32")
    if command == "export":
        add("--output_dir", "--output-dir", metavar="DIR", required=True, help="a new or empty folder")
        add("--format", help="onnx (the default), onnx-int8 or transformers")
        add("--data", metavar="FILE", help="texts to check the export on (default: the run's test rows)")
        parser.add_settings("encoding", "cache_dir")
    if command == "explain":
        add("text", metavar="TEXT")
        add("pair", metavar="SECOND_TEXT", nargs="?", help="for a model of pairs")
        add("--numbers", nargs="+", type=float, metavar="X", help="the values of the model's numeric columns")
        parser.add_settings("cache_dir")
    if command == "predict":
        add("texts", metavar="TEXT", nargs="*", help="default: one text a line of standard input")
        add("--input", metavar="FILE", help="a file of texts, in any format that `train` reads")
        add("--output", metavar="FILE", help="write the rows with their predictions: .csv, .jsonl or .parquet")
        parser.add_settings(*_READING)
    if command == "tokens":
        add("text", metavar="TEXT", nargs="?", help="default: describe the vocabulary")
        add("pair", metavar="SECOND_TEXT", nargs="?", help="to see the two as a pair")
        add("--max_length", type=int, metavar="N", help="tokens to keep (default: the model's own limit)")
        parser.add_settings("cache_dir")
    add("--json", action="store_true", help="print JSON")
    return parser
