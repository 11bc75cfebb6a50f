"""Whether removing the words that `explain` ranks highest lowers the confidence more than removing random ones.

python -m benchmarks.faithfulness RUN [RUN ...]   # On the texts in each run's predictions.csv.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import softmax

import bertcls
from benchmarks.measuring import machine, print_table
from bertcls.data.examples import texts_of
from bertcls.data.sources import open_table
from bertcls.data.words import Reading
from bertcls.training.scoring import logits_together

SHARE = 0.2


def without(reading: Reading, ranking: np.ndarray) -> str:
    """What the model read of the text, less the first words of `ranking`."""
    characters = np.array(list(reading.text[: reading.words[-1].end]))
    for index in ranking[: max(1, round(SHARE * len(ranking)))]:
        characters[reading.words[index].start : reading.words[index].end] = ""
    return "".join(characters)


def confidences(run: Path, count: int) -> np.ndarray:
    """(3, texts): in the predicted class, as it is, without the top words, and without random ones."""
    classifier, rng = bertcls.Classifier(run), np.random.default_rng(0)
    texts = texts_of(open_table(run / "predictions.csv").read(), classifier.columns)
    readings = classifier.read([texts[row] for row in rng.permutation(len(texts))[:count]], None)
    model, tokenizer = classifier.loaded
    top = [without(each, np.argsort([-word.contribution for word in each.words])) for each in readings]
    random = [without(each, rng.permutation(len(each.words))) for each in readings]
    logits = [np.array([each.logits for each in readings])]
    logits += [logits_together(model, tokenizer(own), "Scoring") for own in (top, random)]
    return softmax(logits, axis=2)[:, np.arange(len(readings)), logits[0].argmax(axis=1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--texts", type=int, default=100)
    flags = parser.parse_args()
    table = []
    for run in flags.runs:
        whole, top, random = confidences(run, flags.texts)
        table.append([run, *(f"{each.mean():.1%}" for each in (whole, top, random)), f"{(top < random).mean():.0%}"])
    print_table(["Run", "Confidence", f"Without the top {SHARE:.0%}", "Without random words", "Top is lower"], table)
    print(machine())


if __name__ == "__main__":
    main()
