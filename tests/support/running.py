"""Starting the product as users do."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
BERTCLS = [sys.executable, "-m", "bertcls"]
# Makes `import bertcls` fail, as it does where the package is not installed.
WITHOUT_PACKAGE = "import sys; sys.modules['bertcls'] = None\n"


def as_flags(**options):
    words = []
    for name, value in options.items():
        words += [f"--{name}", *map(str, value if isinstance(value, list) else [value])]
    return words


def run(*command, code=0, env=None, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=240, env=env or os.environ, **options
    )
    assert done.returncode == code, done.stderr
    return done


def python(script, *arguments, **options):
    """What a new process prints, as JSON."""
    return json.loads(run(sys.executable, "-c", script, *arguments, stdin=subprocess.DEVNULL, **options).stdout)


def two_processes():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--config_file",
        ROOT / "accelerate_config.yaml",
    ]
    return [*map(str, launcher), "--main_process_ip", "127.0.0.1", "--main_process_port", str(port)]


def kill_one_of_two_and_resume(argv, parent):
    """Runs `argv` to its end in `parent / "unbroken"`, and again with a kill. Returns the second folder."""

    def command(name):
        return [*two_processes(), "-m", "bertcls", *map(str, argv), "--output_dir", str(parent / name)]

    run(*command("unbroken"))
    with subprocess.Popen(command("killed"), stderr=subprocess.DEVNULL) as launcher:
        while not any(path.name[-1].isdigit() for path in (parent / "killed").glob("checkpoint-*")):
            assert launcher.poll() is None
            time.sleep(0.005)
        workers = [child for child in psutil.Process(launcher.pid).children() if "RANK" in child.environ()]
        next(worker for worker in workers if worker.environ()["RANK"] == "1").kill()
        assert launcher.wait(timeout=120) != 0
    assert not psutil.wait_procs(workers, timeout=30)[1]
    assert "Resuming from step" in run(*command("killed")).stderr
    return parent / "killed"


def weights(folder):
    return (Path(folder) / "model.safetensors").read_bytes()


def results(folder):
    return json.loads((Path(folder) / "results.json").read_bytes())


def card_example(folder):
    """The Python in a run's model card, pointed at that run."""
    card = (Path(folder) / "README.md").read_text(encoding="utf-8")
    return card.split("```python\n")[1].split("```")[0].replace('"path/to/this/folder"', repr(str(folder)))
