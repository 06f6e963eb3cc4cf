"""Output and settings for all `lore` commands."""

import json
import os
import re

import click

from openlore.knowledge.config import Config, config_at
from openlore.knowledge.entries import without_controls
from openlore.knowledge.errors import ModelError

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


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


def say_json(document: object) -> None:
    text = json.dumps(document, indent=2, ensure_ascii=False)
    # JSON escapes only some of the characters that can drive a terminal.
    click.echo(re.sub("[\x7f-\x9f\ud800-\udfff]", lambda char: f"\\u{ord(char[0]):04x}", text))


def ensure_model(config: Config, *, always: bool = False) -> bool:
    """Fetch the built-in model if it is in use and missing. Warns and is False on failure."""
    from openlore.knowledge.local_model import fetch_model

    try:
        if config.search.embedding_provider == "builtin":
            fetch_model(complain, always=always)
    except ModelError as error:
        complain(f"warning: {error}; search goes by words until `lore embed` succeeds")
        return False
    return True
