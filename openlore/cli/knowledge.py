from openlore.knowledge.cli import command

__all__ = ["command"]
