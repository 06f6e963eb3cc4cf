"""What the commands share."""

import os

import click

from openlore.knowledge.config import Config, find_project, load_config
from openlore.knowledge.entries import printable


def say(text: str = "") -> None:
    """Entries come from other people, and must not drive the terminal."""
    click.echo(printable(text))


def complain(text: str) -> None:
    click.echo(f"lore: {printable(text)}", err=True)


def current_config() -> Config:
    config = load_config(find_project(os.curdir))
    for warning in config.warnings:
        complain(f"warning: {warning}")
    return config
