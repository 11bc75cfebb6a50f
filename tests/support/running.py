"""Starting the product as users do."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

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


def weights(folder):
    return (Path(folder) / "model.safetensors").read_bytes()


def results(folder):
    return json.loads((Path(folder) / "results.json").read_bytes())


def card_example(folder):
    """The Python in a run's model card, pointed at that run."""
    card = (Path(folder) / "README.md").read_text(encoding="utf-8")
    return card.split("```python\n")[1].split("```")[0].replace('"path/to/this/folder"', repr(str(folder)))
