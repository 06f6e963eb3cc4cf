from openlore.cli.knowledge.commands import command

__all__ = ["command"]
