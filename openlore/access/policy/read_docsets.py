"""Reads the `docsets` of lore.json."""

import glob
import os
import posixpath
from collections.abc import Collection, Iterator, Mapping
from typing import Any, cast, get_args

from attrs import evolve

from openlore.access.policy.docsets import (
    DEFAULT_PUBLISH_SIZE,
    ApprovalRule,
    Docset,
    DocsetPath,
    OkfRule,
)
from openlore.access.policy.document import Value
from openlore.access.policy.layout import (
    RESERVED,
    SOURCES,
    Layout,
    stored_path,
    upward,
    with_prefixes_removed,
)
from openlore.base.config.file_rules import FileRules
from openlore.base.config.patterns import PATTERN_KEYS, checked_pattern
from openlore.base.config.settings import ConflictPolicy
from openlore.vfs.filters import Filter, Reason
from openlore.vfs.folder import UNFILTERED
from openlore.vfs.gitignore import current_rules
from openlore.vfs.source import below, join

_KEYS = (
    *("paths", "inbox", "publish_dir", "max_write_size", "readonly", "files"),
    *("write_conflict_policy", "requires_approval", "access", "aliases", "okf"),
)
_BY_DEFAULT = (Reason.DOT, Reason.DEPENDENCIES, Reason.GIT, Reason.CREDENTIAL)


def read_docsets(value: Value, layout: Layout, homes: Collection[str]) -> dict[str, Docset]:
    """The docsets by name. `homes` are those that are some identity's home."""
    reader = _DocsetReader(layout)
    docsets = {name: reader.read(name, each, name in homes) for name, each in value.items()}
    targets = _checked_aliases(value, docsets, layout)
    return {name: _with_real_rules(each, targets) for name, each in docsets.items()}


class _DocsetReader:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._settings = layout.settings
        self._filters: dict[tuple[FileRules, str], Filter] = {}

    def read(self, name: str, value: Value, is_home: bool) -> Docset:
        value.check_keys(_KEYS, never_null=("write_conflict_policy",))
        if not name or "/" in name:
            value.fail("a docset's name must not be empty or hold '/'")
        paths = value["paths"].elements()
        if not paths:
            value["paths"].fail("needs at least one path")
        places = tuple(
            evolve(place, rules=self._rules(value["files"], place, is_home))
            for path in paths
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
            paths=tuple(path.absolute_path() for path in paths if isinstance(path.raw, str)),
            aliases=tuple(map(_alias, value["aliases"].elements())),
            okf=_okf(value["okf"]),
        )

    def _places(self, value: Value) -> list[DocsetPath]:
        places = [self._mapped(value)] if isinstance(value.raw, dict) else self._plain(value)
        for place in places:
            if any(below(place.at, reserved) is not None for reserved in RESERVED):
                value.fail(f"{place.at} is reserved")
        return places

    def _plain(self, value: Value) -> list[DocsetPath]:
        path = value.absolute_path()
        for at in self._settings.library_mounts:
            if below(path, at):
                value.fail(f"{path} lies in the library source {at}, which is granted only whole")
        places = self._layout.places_at(path)
        if ("*" in path or "\\" in path) and not any(os.path.exists(p.host_path) for p in places):
            value.fail(f"{path} can never match: name a file or a folder, with / and no wildcard")
        return places

    def _mapped(self, value: Value) -> DocsetPath:
        pairs = list(value.items())
        if len(pairs) != 1:
            value.fail('a mapping has one key: {"real/path": "/shown/path"}')
        if self._settings.docs is None:
            value.fail("a mapping needs a served folder")
        (source, shown), served = pairs[0], self._layout.served[0]
        inner = stored_path(served.host_path, evolve(shown, raw=source).absolute_path()[1:])
        return served.inside(inner, at=shown.absolute_path())

    def _rules(self, value: Value, place: DocsetPath, is_home: bool) -> FileRules:
        rules = UNFILTERED if is_home and place.store.managed else place.rules
        if value.given:
            own = self._own_rules(value, place)
            # A docset may show more kinds of file, but never what the server denies or ignores.
            rules = evolve(
                rules,
                allowed=own.allowed or rules.allowed,
                also=own.also + (() if own.allowed else rules.also),
                denied=rules.denied + own.denied,
                ignore=rules.ignore + own.ignore,
                include=rules.include + own.include,
            )
        if self._is_hidden_by_default(place, rules):
            return evolve(rules, include=(*rules.include, glob.escape(place.subtree)))
        return rules

    def _own_rules(self, value: Value, place: DocsetPath) -> FileRules:
        """A path in them may start at the served folder, at the docset, or as callers see it."""
        value.check_keys(PATTERN_KEYS)
        lists: dict[str, Any] = {
            key: tuple(_pattern(key, item) for item in value[key].elements())
            for key in PATTERN_KEYS
        }
        rules = FileRules(**lists)
        subtree = glob.escape(place.subtree)

        def from_docset(patterns: tuple[str, ...], always: bool = False) -> tuple[str, ...]:
            rooted = (each for each in patterns if always or each.startswith(("/", "./")))
            inner = (join(subtree, each.removeprefix("./").lstrip("/")) for each in rooted)
            return (*patterns, *(f"/{each}" for each in inner if subtree))

        shown = with_prefixes_removed(rules, [place.at], subtree)
        on_host = with_prefixes_removed(shown, self._layout.names_of("", place.store.root))
        return evolve(
            on_host,
            denied=from_docset(on_host.denied),
            ignore=from_docset(on_host.ignore),
            include=from_docset(on_host.include, always=True),
        )

    def _is_hidden_by_default(self, place: DocsetPath, rules: FileRules) -> bool:
        """Whether only the built-in filters hide `place`. Naming it as a docset overrides them."""
        if not place.subtree or not rules.builtin:
            return False
        key = rules, place.store.root
        if key not in self._filters:
            root = os.path.realpath(place.store.root)
            self._filters[key] = Filter(current_rules(rules, root), root)
        reason = self._filters[key].reason(place.subtree, not os.path.isfile(place.host_path))
        return reason in _BY_DEFAULT


def _pattern(key: str, value: Value) -> str:
    try:
        return checked_pattern(key, value.read(str))
    except ValueError as error:
        value.fail(f"{error}, not {value.raw!r}")


def _absolute(value: Value, places: tuple[DocsetPath, ...]) -> str:
    """A relative path starts at the docset's first path."""
    if value.read(str).strip().startswith("/") or not places:
        return value.absolute_path()
    return posixpath.normpath(posixpath.join(places[0].at, value.absolute_path()[1:]))


def _inbox(value: Value, places: tuple[DocsetPath, ...]) -> str | None:
    if not value.read(str, ""):
        return None
    inbox = _absolute(value, places)
    if all(below(inbox, place.at) is None for place in places):
        value.fail(f"{inbox} lies outside this docset")
    return inbox


def _approval_rules(value: Value, places: tuple[DocsetPath, ...]) -> Iterator[ApprovalRule]:
    for rule in value.elements():
        rule.check_keys(("path", "paths", "capability"))
        capability = rule["capability"].read(str).strip()
        if not capability:
            rule["capability"].fail("is empty")
        paths = [rule["path"]] if rule["path"].given else []
        for path in paths + rule["paths"].elements() or [rule["path"]]:
            if path.read(str).strip("/. "):
                _pattern("ignore", path)
            yield ApprovalRule(_absolute(path, places), capability)


def _okf(value: Value) -> OkfRule | None:
    if not value.given:
        return None
    value.check_keys(("patterns", "enforce"))
    patterns = tuple(_pattern("allowed", item) for item in value["patterns"].elements())
    return OkfRule(patterns or OkfRule().patterns, value["enforce"].read(bool, True))


def _alias(value: Value) -> str:
    alias = value.absolute_path()
    if alias != value.raw or alias == "/":
        value.fail(f"expected a clean absolute path such as /kb, not '{value.raw}'")
    return alias


def _checked_aliases(value: Value, docsets: Mapping[str, Docset], layout: Layout) -> dict[str, str]:
    """The real path of each alias."""
    places = {place.at: place for docset in docsets.values() for place in docset.places}
    leads_to_root = {above: at for at in places for above in upward(at)}
    taken = dict.fromkeys((*RESERVED, SOURCES, *layout.settings.library_mounts), "")
    leads_to_taken = {above: path for path in taken for above in upward(path)}
    for docset in docsets.values():
        items = value[docset.name]["aliases"].elements()
        for alias, item in zip(docset.aliases, items, strict=True):
            around = (path for path in upward(alias) if path in taken)
            if other := leads_to_taken.get(alias) or next(around, None):
                item.fail(f"{alias} overlaps {other}")
            if alias in leads_to_root:
                item.fail(f"{alias} would cover {leads_to_root[alias]}, the root of a docset")
            for place in (places[path] for path in upward(alias) if path in places):
                if os.path.lexists(place.inside(below(alias, place.at) or "").host_path):
                    item.fail(f"{alias} would cover a file or folder of that name")
            taken[alias] = docset.path
            leads_to_taken |= dict.fromkeys(upward(alias), alias)
    return {alias: target for alias, target in taken.items() if target}


def _with_real_rules(docset: Docset, targets: Mapping[str, str]) -> Docset:
    """`docset`, with approval rules that name an alias naming the real path instead."""

    def real(rule: ApprovalRule) -> ApprovalRule:
        alias = next((path for path in upward(rule.path) if path in targets), None)
        if alias is None:
            return rule
        return evolve(rule, path="/" + join(targets[alias][1:], below(rule.path, alias) or ""))

    return evolve(docset, approval_rules=tuple(map(real, docset.approval_rules)))
