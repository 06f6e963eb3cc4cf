"""From the text of lore.json to a `Policy`."""

import os
import posixpath
from collections.abc import Collection, Iterator, Mapping
from typing import cast, get_args

from attrs import evolve

from openlore.access.credentials.public_keys import fingerprint, key_blob
from openlore.access.policy.docsets import (
    DEFAULT_PUBLISH_SIZE,
    AccessLevel,
    ApprovalRule,
    Docset,
    DocsetPath,
)
from openlore.access.policy.document import Value
from openlore.access.policy.layout import RESERVED, Layout
from openlore.access.policy.model import Identity, Policy, starting_directory
from openlore.base.config.settings import ConflictPolicy, FileRules
from openlore.vfs.folder import UNFILTERED
from openlore.vfs.source import below

_TOP_KEYS = ("allow_keyless", "unknown_identity", "default_cwd", "docsets", "default", "identities")
_DOCSET_KEYS = (
    *("paths", "inbox", "publish_dir", "max_write_size", "readonly", "files"),
    *("write_conflict_policy", "requires_approval", "comment"),
)
_IDENTITY_KEYS = ("name", "comment", "public_key", "docsets", "home", "capabilities")
# Security settings of go-openlore that we do not implement. Skipping one could grant too much.
_UNSUPPORTED = ("roles", "access", "match", "delegates", "tokens", "oidc_issuers")


def read_policy(text: str, file: str, layout: Layout) -> Policy:
    """Raises `ConfigError`."""
    return _PolicyReader(layout).read(Value.parse(text, file))


class _PolicyReader:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._settings = layout.settings
        self._warnings: list[str] = []

    def read(self, top: Value) -> Policy:
        top.read(dict)
        self._check_keys(top, _TOP_KEYS)
        homes = {entry["home"].read(str, "") for entry in top["identities"].elements()}
        docsets = {
            name: self._docset(name, value, name in homes) for name, value in top["docsets"].items()
        }
        identities: dict[str, Identity] = {}
        for entry in top["identities"].elements():
            identity = self._identity(entry, docsets, identities)
            identities[identity.name] = identity
        cwd = top["default_cwd"]
        return Policy(
            docsets,
            _grants(top["default"], docsets),
            identities,
            top["allow_keyless"].read(bool, self._settings.allow_keyless),
            top["unknown_identity"].choice(("allow", "deny"), "allow"),
            _clean(cwd) if cwd.given else starting_directory(self._layout),
            warnings=tuple(self._warnings),
        )

    def _check_keys(self, value: Value, known: Collection[str]) -> None:
        for key in _UNSUPPORTED:
            if value[key].raw:
                value[key].fail("this security setting is not supported; remove it")
        lower = {key.lower(): key for key, _ in value.items() if key not in known}
        for key in set(lower) & set(known):
            value[lower[key]].fail(f"write this key as '{key}'")
        self._warnings += value.unknown_keys([*known, *_UNSUPPORTED])

    def _docset(self, name: str, value: Value, is_home: bool) -> Docset:
        self._check_keys(value, _DOCSET_KEYS)
        if not name or "/" in name:
            value.fail("a docset's name must not be empty or hold '/'")
        if not value["paths"].elements():
            value["paths"].fail("needs at least one path")
        places = tuple(
            evolve(place, rules=self._rules(value["files"], place, is_home))
            for path in value["paths"].elements()
            for place in self._places(path)
        )
        policy = value["write_conflict_policy"].choice(
            get_args(ConflictPolicy), self._settings.write_conflict_policy
        )
        size = value["max_write_size"].read(int, 0)
        if size < 0:
            value["max_write_size"].fail("must not be negative")
        return Docset(
            name,
            places,
            readonly=value["readonly"].read(bool, False) or self._settings.readonly,
            inbox=_inbox(value["inbox"] if value["inbox"].given else value["publish_dir"], places),
            max_write_size=size or DEFAULT_PUBLISH_SIZE,
            conflict_policy=cast(ConflictPolicy, policy),
            approval_rules=tuple(_approval_rules(value["requires_approval"], places)),
        )

    def _places(self, value: Value) -> list[DocsetPath]:
        places = [self._mapped(value)] if isinstance(value.raw, dict) else self._plain(value)
        for place in places:
            if any(below(place.at, reserved) is not None for reserved in RESERVED):
                value.fail(f"{place.at} is reserved")
            if not place.store.managed and not os.path.exists(place.host_path):
                self._warnings.append(value.about(f"nothing is at {place.at} yet"))
        return places

    def _plain(self, value: Value) -> list[DocsetPath]:
        path = _clean(value)
        places = self._layout.places_at(path)
        docs, mount = self._settings.docs, self._settings.mount
        if docs and places and places[0].store.managed and (docs / path[1:]).exists():
            self._warnings.append(
                value.about(
                    f"{path} lies outside {mount}, so it is kept under data_dir and is not the "
                    f"served folder's {path[1:]}; for that, write {mount}{path} or use --mount /"
                )
            )
        return places

    def _mapped(self, value: Value) -> DocsetPath:
        pairs = list(value.items())
        if len(pairs) != 1:
            value.fail('a mapping has one key: {"real/path": "/shown/path"}')
        if self._settings.docs is None:
            value.fail("a mapping needs a served folder")
        source, shown = pairs[0]
        inner = _clean(evolve(shown, raw=source))[1:]
        return self._layout.served[0].inside(inner, at=_clean(shown))

    def _rules(self, value: Value, place: DocsetPath, is_home: bool) -> FileRules:
        keys = ("allowed", "denied", "ignore")
        self._check_keys(value, keys)
        base = UNFILTERED if is_home and place.store.managed else place.rules
        allowed, denied, ignore = (
            tuple(item.read(str) for item in value[key].elements()) for key in keys
        )
        # A docset may show more kinds of file, but never what the server denies or ignores.
        return FileRules(allowed or base.allowed, base.denied + denied, base.ignore + ignore)

    def _identity(
        self, value: Value, docsets: Mapping[str, Docset], earlier: Mapping[str, Identity]
    ) -> Identity:
        self._check_keys(value, _IDENTITY_KEYS)
        name = value["name"].read(str).strip()
        if not name or not name.isprintable():
            value["name"].fail(f"{name!r} is not a name: it is empty or has invisible characters")
        if name in earlier:
            value["name"].fail(f"'{name}' is used twice")
        key = _key(value["public_key"])
        for other in earlier.values():
            if key and other.key == key:
                value["public_key"].fail(f"this key already belongs to '{other.name}'")
        grants = _grants(value["docsets"], docsets)
        home = value["home"].read(str, "") or None
        if home and home not in grants:
            value["home"].fail(f"'{home}' is not among the docsets granted to '{name}'")
        capabilities = frozenset(item.read(str) for item in value["capabilities"].elements())
        return Identity(name, key, grants, home, capabilities, value["comment"].read(str, ""))


def _clean(value: Value) -> str:
    path = value.read(str).strip()
    if not path or ".." in path.split("/") or "\0" in path:
        value.fail(f"'{path}' is not a usable path")
    return posixpath.normpath("/" + path.lstrip("/"))


def _key(value: Value) -> str | None:
    line = value.read(str, "")
    try:
        return fingerprint(key_blob(line)) if line.strip() else None
    except ValueError as error:
        value.fail(str(error))


def _grants(value: Value, docsets: Mapping[str, Docset]) -> dict[str, AccessLevel]:
    grants = {}
    for name, grant in value.items():
        if name not in docsets:
            grant.fail(f"there is no docset '{name}'")
        grants[name] = AccessLevel(grant.choice([each.value for each in AccessLevel]))
    return grants


def _absolute(value: Value, places: tuple[DocsetPath, ...]) -> str:
    if value.read(str).strip().startswith("/") or not places:
        return _clean(value)
    return posixpath.normpath(posixpath.join(places[0].at, _clean(value)[1:]))


def _inbox(value: Value, places: tuple[DocsetPath, ...]) -> str | None:
    if not value.read(str, ""):
        return None
    inbox = _absolute(value, places)
    if all(below(inbox, place.at) is None for place in places):
        value.fail(f"{inbox} lies outside this docset")
    return inbox


def _approval_rules(value: Value, places: tuple[DocsetPath, ...]) -> Iterator[ApprovalRule]:
    for rule in value.elements():
        capability = rule["capability"].read(str).strip()
        if not capability:
            rule["capability"].fail("is empty")
        paths = [rule["path"]] if rule["path"].given else []
        for path in paths + rule["paths"].elements() or [rule["path"]]:
            yield ApprovalRule(_absolute(path, places), capability)
