"""The command line: argument parsing, printing and exit codes."""

from bertcls.cli.main import main, run_recipe

__all__ = ["main", "run_recipe"]
