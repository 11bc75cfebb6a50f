"""Runs a command many times, each in a fork that signals itself at a chosen moment.

Each line of standard input is JSON: {"argv", "signal", "event", "count"}. The fork gets the
signal at its `count`-th `event`. Prints each fork's exit code, its standard error and the events it saw.
Forking spares each run the seconds that torch takes to import.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import transformers.models.bert.modeling_bert  # noqa: F401

import bertcls.data.baselines
import bertcls.jobs.diagnosis
import bertcls.jobs.run
import bertcls.tasks.linear
import bertcls.training.metrics  # noqa: F401
from bertcls.cli import main
from bertcls.data.language import language_of
from bertcls.engine.rows import Rows

FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir"}


def attempt(argv, signal=None, event=None, count=None):
    seen = Counter()
    folder = argv[argv.index("--output_dir") + 1]

    def note(kind):
        seen[kind] += 1
        if (kind, seen[kind]) == (event, count):
            os.kill(os.getpid(), signal)

    def on_audit(name, details):
        """Deleting a tree names its files without their folder."""
        if name in FILE_EVENTS and (folder in str(details[0]) or name == "os.remove"):
            note("file")

    def noting_batch(rows, indexes, batch=Rows.batch):
        note("batch" if isinstance(indexes, list) else "scoring")
        return batch(rows, indexes)

    Rows.batch = noting_batch
    sys.addaudithook(on_audit)
    try:
        main(argv)
    except SystemExit as stop:
        return stop.code, seen
    return 0, seen


def in_fork(plan):
    with tempfile.TemporaryDirectory() as scratch:
        errors, events = Path(scratch, "errors"), Path(scratch, "events")
        if not (child := os.fork()):
            with errors.open("w") as file:
                os.dup2(file.fileno(), 1)
                os.dup2(file.fileno(), 2)
            code = 1
            try:
                code, seen = attempt(**plan)
                events.write_text(json.dumps(seen))
            except BaseException:
                sys.excepthook(*sys.exc_info())
            finally:
                sys.stderr.flush()
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return {
            "code": code,
            "err": errors.read_text(),
            "events": json.loads(events.read_text()) if events.exists() else {},
        }


if __name__ == "__main__":
    language_of(["Its model loads once, for all forks."])
    if find_spec("numba"):
        import numba  # noqa: F401
    for line in sys.stdin:
        print(json.dumps(in_fork(json.loads(line))), flush=True)
