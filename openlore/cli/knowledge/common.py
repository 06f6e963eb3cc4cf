"""Output and settings for all `lore` commands."""

import os

import click

from openlore.knowledge.config import Config, config_at
from openlore.knowledge.entries import without_controls


def say(text: str = "") -> None:
    """Print a line, without control characters: entries come from other people."""
    click.echo(without_controls(text))


def complain(text: str) -> None:
    click.echo(f"lore: {without_controls(text)}", err=True)


def current_config() -> Config:
    config = config_at(os.curdir)
    for warning in config.warnings:
        complain(f"warning: {warning}")
    return config
