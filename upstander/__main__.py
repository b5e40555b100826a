"""The entry point of `python -m upstander`."""

from upstander.cli import main

main()
