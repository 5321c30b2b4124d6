"""The `striosome` command. Each subcommand is a thin shell on the function of its name."""

from .commands import main

__all__ = ["main"]
