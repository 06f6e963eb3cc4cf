"""A desktop extension: the executable and a manifest, zipped as an MCP bundle."""

import json
import re
import stat
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from openlore.base.config.file_rules import FileRules
from openlore.base.version import VERSION
from openlore.cli.bundle.selection import Selection, Warn

_SEMANTIC_VERSION = re.compile(r"v?([0-9]+\.[0-9]+\.[0-9]+(?:[-+][0-9A-Za-z.+-]+)?)")
_TOOLS = {
    "shell": "Run a bash command line against the documents: search, grep, cat, find, jq and more.",
    "list_commands": "List the commands that the shell tool offers.",
}
_FOLDER_QUESTION = {
    "type": "directory",
    "title": "Documents folder",
    "description": "The folder to serve, read-only.",
    "required": True,
}
ASKED_DOCS = "${user_config.docs_directory}"


def manifest(
    name: str, description: str, author: Mapping[str, str], version: str | None, docs: list[str]
) -> dict[str, Any]:
    """The extension's manifest. `docs` are the arguments of `openlore mcp`."""
    entry_point = "server/openlore"
    semantic = _SEMANTIC_VERSION.fullmatch(version or "")
    values = {
        "manifest_version": "0.3",
        "name": name,
        "version": semantic[1] if semantic else VERSION,
        "description": description,
        "author": author,
        "server": {
            "type": "binary",
            "entry_point": entry_point,
            "mcp_config": {
                "command": f"${{__dirname}}/{entry_point}",
                "args": ["mcp", *docs],
            },
        },
        "tools": [{"name": tool, "description": text} for tool, text in _TOOLS.items()],
        "compatibility": {"platforms": [sys.platform]},
    }
    if ASKED_DOCS in docs:
        values["user_config"] = {"docs_directory": _FOLDER_QUESTION}
    return values


def zipped_docs(rules: FileRules) -> list[str]:
    """The arguments of `openlore mcp` that serve all the zipped files, which `rules` chose."""
    lifted = ["--allowed=*", *(f"--include={each}" for each in rules.include)]
    lifted = lifted if rules != FileRules() else []
    return [*lifted, "${__dirname}/docs"]


def files_of(selection: Selection, warn: Warn) -> dict[str, Path]:
    """The selected files by their names in the zip. A link becomes a copy of its file."""
    (root,), (tree,) = selection.roots, selection.trees
    files = {f"docs/{path}": root / path for path in tree.files}
    for path, (_, target) in tree.links.items():
        if target in tree.files:
            files[f"docs/{path}"] = root / target
        else:
            warn(f"left out {root / path}: it is a link to a folder")
    return files


def write_zip(
    target: Path, described: Mapping[str, Any], executable: Path, files: Mapping[str, Path]
) -> None:
    with ZipFile(target, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(_entry("manifest.json", 0o644), json.dumps(described, indent=2))
        archive.writestr(_entry(described["server"]["entry_point"], 0o755), executable.read_bytes())
        for name, path in files.items():
            archive.write(path, name)


def _entry(name: str, mode: int) -> ZipInfo:
    entry = ZipInfo(name, time.localtime()[:6])
    entry.external_attr = (stat.S_IFREG | mode) << 16
    return entry
