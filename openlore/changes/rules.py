"""Which approvals a change needs. A rule binds the real file, by any path and in any case."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from openlore.access.policy.docsets import ApprovalRule, DocsetPath
from openlore.changes.paths import PathResolver
from openlore.vfs.filters import path_regex
from openlore.vfs.folder import fold
from openlore.vfs.source import below, join


def required_capabilities(reach: PathResolver, host_paths: Iterable[str]) -> list[str]:
    rules = [rule for docset in reach.docsets for rule in docset.approval_rules]
    if not rules:
        return []
    places = [*reach.served, *(place for docset in reach.docsets for place in docset.places)]
    paths = [fold(path) for path in host_paths]
    return sorted({rule.capability for rule in rules if _binds(rule, places, paths)})


def _binds(rule: ApprovalRule, places: Sequence[DocsetPath], host_paths: Sequence[str]) -> bool:
    pattern = fold(rule.path)
    subtree = "(?:/.*)?" if pattern.endswith("/**") else ""
    regex = re.compile(path_regex(pattern.removesuffix("/**")) + subtree, re.DOTALL)
    for shown, real in set(_spellings(rule, places)):
        for host_path in host_paths:
            inner = below(host_path, fold(real))
            name = None if inner is None else "/" + join(fold(shown)[1:], inner)
            if name is not None and (name == pattern or regex.fullmatch(name)):
                return True
    return False


def _spellings(rule: ApprovalRule, places: Sequence[DocsetPath]) -> Iterator[tuple[str, str]]:
    """Pairs of a shown path and the real one behind it, among which the rule could match."""
    fixed = "/".join(takewhile(lambda part: "*" not in part, rule.path.split("/"))) or "/"
    for place in places:
        if (inner := below(fixed, place.at)) is not None:
            written = os.path.join(place.real().host_path, inner).rstrip("/")
            # The rule may name a link: then it binds both that and the file behind it.
            yield from ((fixed, written), (fixed, os.path.realpath(written)))
        elif below(place.at, fixed):
            yield place.at, place.real().host_path
