"""A test's scores, beside the baselines'."""

from typing import Any

from bertcls.data.corpus import Corpus
from bertcls.data.examples import Split
from bertcls.log import log
from bertcls.reports.uncertainty import reliability
from bertcls.tasks.base import Predictions, Task


def score_test(task: Task, corpus: Corpus, predicted: Predictions, collapsed_on_validation: bool) -> dict[str, Any]:
    """`test` is None where no test row has a label, and `test_unseen` where training shares no text with it."""
    from bertcls.training.metrics import scores

    test, answers = corpus.test, predicted.answers
    scored, labels = test.labelled, test.labels[test.labelled]
    collapsed = task.collapsed(answers[scored], labels) if scored.any() else collapsed_on_validation
    if collapsed:
        which = (
            f"predicts {task.show(answers[scored][0], task.names)!r} for every test row"
            if scored.any()
            else "gives every validation row one answer"
        )
        log.warning(f"The model {which}, so it has learned nothing. Train longer, or at a lower --learning_rate.")
    if not scored.any():
        return {"test": None, "test_unseen": None, "baselines": {}, "calibration": None, "collapsed": collapsed}
    unseen = ~corpus.seen_in_training
    return {
        "test": scores(task, answers, test),
        "test_unseen": scores(task, answers, test, unseen) if not unseen.all() and unseen[scored].any() else None,
        "baselines": {name: task.measure(own[scored], labels) for name, own in corpus.baselines.answers.items()},
        "calibration": calibration(task, predicted, test),
        "collapsed": collapsed,
    }


def calibration(task: Task, predicted: Predictions, test: Split) -> dict[str, Any] | None:
    if not task.has_confidence:
        return None
    scored = test.labelled
    right = task.right(predicted.answers, test.labels)[scored]
    return {
        "temperature": task.temperature,
        "before": reliability(predicted.uncalibrated[scored], right),
        "after": reliability(predicted.confidence[scored], right),
    }
