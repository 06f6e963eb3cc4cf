"""Runs syntax trees."""

from openlore.shell.interpret.shell import Shell

__all__ = ["Shell"]
