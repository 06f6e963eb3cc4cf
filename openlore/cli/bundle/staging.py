"""Lays out a payload: the documents, their indexes, and settings that are safe to hand out."""

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs
from ruamel.yaml import YAML

from openlore.access.policy.docsets import Docset
from openlore.access.policy.file import load_policy
from openlore.access.policy.layout import Layout
from openlore.base.config import bundled
from openlore.base.config.files import read_text
from openlore.base.config.settings import Settings
from openlore.base.embedding.models import ModelUnavailable, chosen_model, model_files, model_folder
from openlore.base.errors import ConfigError
from openlore.cli.bundle.contents import Contents
from openlore.cli.bundle.selection import Warn, holds_private_key, select
from openlore.commands.skills.custom import load_skills
from openlore.indexing.bundled import MODEL, build_bundled

#: Told of each step as it begins.
Say = Callable[[str], None]


def stage(
    settings: Settings,
    payload: Path,
    output: Path,
    version: str | None,
    say: Say,
    warn: Warn,
    meaning: bool = False,
) -> Contents:
    """Fill the new folder `payload`. Raises `ConfigError` and `OSError`.

    With `meaning`, it also gets the embedding model and the embeddings of the documents.
    """
    say("Choosing the files")
    layout = Layout(settings)
    selection = select(layout, _docsets(layout, warn), output, warn)
    contents = Contents(selection.trees, version)
    roots = contents.roots_in(payload)
    payload.mkdir()
    _write_config(settings, payload, warn)
    say(f"Copying {sum(len(tree.files) for tree in contents.trees)} files")
    for tree, source, root in zip(contents.trees, selection.roots, roots, strict=True):
        for path in tree.directories:
            (root / path).mkdir(parents=True, exist_ok=True)
        for path in tree.files:
            shutil.copyfile(source / path, root / path)
    contents.complete(roots)
    contents.write(payload)
    try:
        model = _copy_model(settings, payload / MODEL) if meaning else None
        for tree, root in zip(contents.trees, roots, strict=True):
            say(
                f"Indexing {tree.at}"
                + (", and embedding it at about 1 MB a minute" if model else "")
            )
            build_bundled(root, settings.files, payload / bundled.INDEXES / root.name, model)
    except ModelUnavailable as error:
        raise ConfigError(f"--meaning needs an embedding model: {error}") from None
    return contents


def _docsets(layout: Layout, warn: Warn) -> list[Docset]:
    if layout.settings.auth_file is None:
        return []
    policy = load_policy(layout.settings.auth_file, layout)
    for warning in policy.warnings:
        warn(warning)
    for docset in policy.docsets.values():
        for place in (place for place in docset.places if place.store.managed):
            warn(f"{place.at} will be empty: it is kept under data_dir, which is never bundled")
    return list(policy.docsets.values())


def _copy_model(settings: Settings, target: Path) -> Path:
    """Copy the embedding model, which is fetched if need be. Raises `ModelUnavailable`."""
    folder = model_folder(chosen_model(settings.search.model), download=True)
    if folder is None:
        raise ModelUnavailable("search.model is off")
    for file in model_files(folder):
        (target / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target / file.relative_to(folder))
    return target


def _write_config(settings: Settings, payload: Path, warn: Warn) -> None:
    """The operator's keys, without comments, secrets, or anything that allows writing."""
    yaml = YAML(typ="safe", pure=True)
    path = settings.config_file
    values: dict[str, Any] = (path and yaml.load(read_text(path, "config file"))) or {}
    values = _without_secrets(values, Settings, "", warn)
    for key in ("readonly", "workspaces", "docs", *bundled.CARRIED):
        values.pop(key, None)
    if settings.takes_writes:
        warn("left out the settings that allow writing: a bundle is always read-only")
    if settings.tls_key:
        warn("the TLS key is not bundled: it must be in place wherever the executable runs")
    values["folders"] = [
        {"name": folder.name, "path": f"{bundled.TREES}/{number}"}
        for number, folder in enumerate(settings.folders, 1)
    ]
    for key, content in _carried_files(settings):
        if holds_private_key(content):
            raise ConfigError(f"cannot bundle the {key.partition('/')[0]}: it holds a private key")
        (payload / key).parent.mkdir(exist_ok=True)
        (payload / key).write_bytes(content)
    yaml.dump(values, payload / bundled.CONFIG)


def _without_secrets(values: dict[str, Any], kind: type, prefix: str, warn: Warn) -> dict[str, Any]:
    """A secret is a field that hides from `repr`. An unknown key may be a misspelt one."""
    fields = {field.name: field for field in attrs.fields(attrs.resolve_types(kind))}
    if not prefix:
        fields["host_key"] = fields["host_key_path"]
    kept = {}
    for key, value in values.items():
        if key not in fields or value is None:
            continue
        inner = fields[key].type
        if not fields[key].repr:
            warn(f"left out {prefix}{key}: it is a secret")
        elif isinstance(inner, type) and attrs.has(inner):
            kept[key] = _without_secrets(value, inner, f"{prefix}{key}.", warn)
        else:
            kept[key] = value
    return kept


def _carried_files(settings: Settings) -> Iterator[tuple[str, bytes]]:
    for key in ("auth_file", "motd_file", "ca_keys_file"):
        if path := getattr(settings, key):
            yield key, read_text(path, key).encode()
    # Only what the manifest names, so that nothing else in that folder comes along.
    entries = {}
    for number, (name, skill) in enumerate(load_skills(settings.skills_dir).items()):
        entries[name] = {"description": skill["description"], "file": f"{number}.md"}
        yield f"skills_dir/{number}.md", skill["text"].encode(errors="surrogateescape")
    if entries:
        yield "skills_dir/skills.json", json.dumps({"skills": entries}).encode()
