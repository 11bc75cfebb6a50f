"""The sentences that open a report: how good the model is, and what to try next."""

from collections.abc import Iterator
from itertools import islice

from bertcls.reports.findings import Findings
from bertcls.reports.reading import baseline_phrase
from bertcls.reports.views import view_of
from bertcls.wording import counted

MOST_ADVICE = 3
WIDE_INTERVAL = 0.1


def summary(found: Findings) -> list[str]:
    if not len(found.labels):
        return ["No test row has a label, so this model was not scored."]
    metric, task = found.metric, found.task
    score, low, high = map(metric.show, found.score())
    sentences = [
        f"On {counted(len(found.labels), 'test row')}, the model's {metric.title} is {score}. "
        f"On more texts like these, expect {low} to {high}."
    ]
    if task.collapsed(found.answers, found.labels):
        sentences.append(f"It gives every row one answer, “{task.show(found.answers[0], found.names)[:80]}”.")
    name, lead = found.rival
    side = (
        ("That is clearly better than" if lead.mean > 0 else "That is clearly worse than")
        if lead.clear
        else "There is no clear difference from"
    )
    sentences.append(f"{side} {baseline_phrase(task, name)}, which gets {metric.show(found.baseline_score(name))}.")
    if found.results.get("test_unseen") and found.unseen.mean() < 0.99:
        sentences.append(
            f"Training saw the texts of {(~found.unseen).sum():,} of these rows. "
            f"On the others, it gets {metric.show(found.score(found.unseen)[0])}."
        )
    return [*sentences, *view_of(task).observations(found)]


def advice(found: Findings) -> list[str]:
    if not len(found.labels):
        return ["Give labelled rows with --test_file, or to bertcls evaluate."]
    usual = "Read the mistakes below, and add training rows like them."
    return list(islice(_remedies(found), MOST_ADVICE)) or [
        usual if found.errors else "Nothing failed here. Try it on newer or harder texts with bertcls evaluate."
    ]


def _remedies(found: Findings) -> Iterator[str]:
    """Most pressing first."""
    if found.errors:
        yield from islice(_on_training(found), 1)
        yield from _on_length(found)
        yield from view_of(found.task).remedies(found)
    _, low, high = found.score()
    if high - low > WIDE_INTERVAL:
        yield f"{counted(len(found.labels), 'test row')} cannot tell similar models apart. Label more before you tune."


def _on_training(found: Findings) -> Iterator[str]:
    results, settings = found.results, found.results["settings"]
    if found.task.collapsed(found.answers, found.labels):
        yield "It has learned nothing yet. Check the columns, then train longer or at a lower learning rate."
    if settings.get("freeze_encoder"):
        yield "Only the head was trained. Leave out --freeze_encoder to train the encoder too."
    key = f"eval_{next(iter(found.task.metrics))}"
    scores = [entry[key] for entry in results.get("history", []) if key in entry]
    if len(scores) > 1 and scores[-1] > max(scores[:-1]) + 0.005 and not results["stopped_early"]:
        flag = "--max_steps" if settings.get("max_steps", -1) > 0 else "--num_train_epochs"
        yield f"The validation score was still rising when training ended. Raise {flag}."
    if "tfidf" in found.baselines and found.rival[1].mean <= 0:
        yield "It does not beat the baseline. Train on more rows, or try other encoders with bertcls compare."


def _on_length(found: Findings) -> Iterator[str]:
    show = found.metric.show
    room = found.results["settings"]["max_length"] < found.token_limit
    fix = "Raise --max_length." if room else "Try an encoder that reads more, such as answerdotai/ModernBERT-base."
    if found.cut.sum() >= 10 <= (~found.cut).sum():
        (cut, _, high), (whole, _, _) = found.score(found.cut), found.score(~found.cut)
        if high < whole:
            yield f"Texts that were cut score {show(cut)}, and whole ones {show(whole)}. {fix}"
            return
    if found.cut.mean() > 0.5:
        yield f"{found.cut.mean():.0%} of the texts were cut. {fix}"
