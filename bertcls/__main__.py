"""`python -m bertcls`, which is also how a launcher starts the command."""

from bertcls.cli import main

main()
