"""Each command calls its job and prints the result."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import bertcls
from bertcls.cli import printing
from bertcls.errors import UserError
from bertcls.log import log
from bertcls.training import processes


def train(data: Any, **flags: Any) -> None:
    results = bertcls.train(data, **flags)
    processes.disband()  # A process that exits while its group's threads run can abort.
    if processes.is_main():
        printing.run(results)


def compare(data: str, **flags: Any) -> None:
    comparison = bertcls.compare(data, **flags)
    processes.disband()
    if processes.is_main():
        printing.comparison(comparison)


def explain(model: str, text: str, json: bool = False, **options: Any) -> None:
    (printing.as_json if json else printing.explanation)(bertcls.explain(model, text, **options))


def audit(data: str, output: str, **options: Any) -> None:
    printing.audit(bertcls.audit(data, output=output, **options), output)


def export(model: str, json: bool = False, **options: Any) -> None:
    (printing.as_json if json else printing.export)(bertcls.export(model, **options))


def inspect(data: str, json: bool = False, **options: Any) -> None:
    (printing.as_json if json else printing.inspection)(asdict(bertcls.inspect(data, **options)))


def evaluate(model: str, data: str, json: bool = False, **options: Any) -> None:
    (printing.as_json if json else printing.scores)(bertcls.evaluate(model, data, **options))


def tokens(model: str, json: bool = False, **options: Any) -> None:
    (printing.as_json if json else printing.tokens)(bertcls.tokens(model, **options))


def push(run: str, repo_id: str, public: bool = False, hub_token: str | None = None) -> None:
    print(bertcls.push(run, repo_id, public=public, token=hub_token))


def predict(
    model: str,
    texts: Sequence[str] = (),
    input: str | None = None,
    output: str | None = None,
    json: bool = False,
    plain: bool = False,
    **options: Any,
) -> None:
    from bertcls.data.writing import check_output, write_table
    from bertcls.jobs.predict import predict_table, predict_texts

    if texts and input:
        raise UserError("Give texts or --input, not both.")
    if not input and (named := sorted(options.keys() - {"encoding", "cache_dir"})):
        raise UserError(f"--{named[0]} chooses among the columns of a file. Give that file as --input.")
    if output:
        check_output(output, input)
    classifier = bertcls.Classifier(model, options.get("cache_dir"), plain=plain)
    paired = classifier.columns.pair is not None

    def of_line(line: str) -> str | list[str]:
        return (line.split("\t") if line.strip() else ["", ""]) if paired else line

    if input:
        batches = predict_table(classifier, input, **options)
    elif texts:
        if len(texts) == 1 and os.path.isfile(texts[0]):  # noqa: PTH113 - Path raises on a long text.
            log.warning(f"Labelling the words {texts[0]!r}. For the rows of that file, use --input.")
        batches = predict_texts(classifier, [texts[at : at + 2] for at in range(0, len(texts), 2)] if paired else texts)
    elif sys.stdin.isatty():
        batches = (batch for text in _prompts() for batch in predict_texts(classifier, [of_line(text)]))
    else:
        batches = predict_texts(classifier, map(of_line, _piped_lines(options.get("encoding"))))

    if output:
        log.info(f"Rows written to {output}: {write_table(output, batches):,}.")
    else:
        for batch in batches:
            printing.predictions(batch.select(["prediction", "confidence"]).to_pylist(), json)


def _prompts() -> Iterator[str]:
    log.info("Type a text and press Enter. An empty line ends.")
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        if not (text := sys.stdin.readline().strip()):
            return
        yield text


def _piped_lines(encoding: str | None) -> Iterator[str]:
    try:
        for line in io.TextIOWrapper(sys.stdin.buffer, encoding or "utf-8-sig"):
            yield line.removesuffix("\n")
    except (UnicodeError, LookupError):
        raise UserError(
            f"Standard input cannot be read as {encoding or 'UTF-8'}. Set --encoding, or use --input FILE."
        ) from None
