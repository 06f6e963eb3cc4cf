"""`yq`: jq's filters over YAML, TOML and front matter."""

import json
import tomllib
from typing import Any

from openlore.base.text import to_text
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, Options, UsageError
from openlore.documents.formats import format_of
from openlore.documents.front_matter import FrontMatter
from openlore.documents.yaml_values import read_yaml, typed, write_yaml
from openlore.vfs.errors import describe
from openlore.vfs.streams import BufferWriter, BytesReader

_FOR_JQ = ("null-input", "slurp", "exit-status", "sort-keys")
_FORMATS = {"y": "yaml", "yml": "yaml", "j": "json", "a": "auto"}


@command(
    "yq",
    "Filter YAML with the jq language.",
    "[eval] [OPTION]... [FILTER] [FILE]...",
    [
        Option("-o, --output-format=FORMAT", "yaml (the default) or json"),
        Option("-p, --input-format=FORMAT", "yaml, json or toml; by default, as FILE's name says"),
        Option("-y, --yaml-output", "print YAML"),
        Option("-P, --prettyPrint", "print YAML"),
        Option("-j, --tojson", "print JSON"),
        Option("-c, --compact-output", "print JSON, each result on one line"),
        Option("-I, --indent=N", "indent JSON by N spaces; 0 is as -c"),
        Option("-r, --raw-output", "print strings without quotes in JSON too"),
        Option("-N, --no-doc", "print no --- between results"),
        Option("-M, --no-colors", "never colour the output (always so)"),
        Option("-n, --null-input", "run once, on null"),
        Option("-s, --slurp", "read all documents into one array"),
        Option("-S, --sort-keys", "sort the keys of objects"),
        Option("-e, --exit-status", "status 1 if the last result is false or null"),
        Option("--front-matter=MODE", "`extract`: read the front matter, as is done for Markdown"),
    ],
    details="FILTER is jq's, and `--arg NAME VALUE` and `--argjson NAME JSON` work as in jq. "
    "Strings are printed bare, and other results as YAML, without comments. It does not edit files "
    "in place.",
    raw=True,
)
def yq(context: Context) -> int:
    from openlore.commands.options import parse_options

    raise NotImplementedError
