"""`python -m helpers` is the `hooklab` command."""

from helpers.cli import main

main()
