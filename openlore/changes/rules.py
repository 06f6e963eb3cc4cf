"""Finds the approvals that a change needs. A rule binds the real file, by any path or case."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from openlore.access.policy.docsets import ApprovalRule, DocsetPath
from openlore.changes.paths import PathResolver
from openlore.changes.plan import Step
from openlore.vfs.filters import path_regex
from openlore.vfs.folder import fold
from openlore.vfs.source import below, join
from openlore.vfs.writing import Action


def required_capabilities(resolver: PathResolver, steps: Iterable[Step]) -> list[str]:
    """The capabilities that an approver of these steps must hold. Making a folder needs none."""
    rules = resolver.approval_rules
    if not rules:
        return []
    docset_places = (place for docset in resolver.docsets for place in docset.places)
    places = [*resolver.served, *docset_places]
    gated = (step for step in steps if step.action is not Action.MKDIR)
    paths = [fold(path) for step in gated for path in step.host_paths]
    return sorted({rule.capability for rule in rules if _binds(rule, places, paths)})


def _binds(rule: ApprovalRule, places: Sequence[DocsetPath], host_paths: Sequence[str]) -> bool:
    """Whether the rule matches one of the paths, or a folder above one."""
    pattern = fold(rule.path).removesuffix("/**").rstrip("/")
    regex = re.compile(f"(?:{path_regex(pattern)}|{re.escape(pattern)})(?:/.*)?", re.DOTALL)
    for shown, real in {(fold(shown), fold(real)) for shown, real in _spellings(rule, places)}:
        for host_path in host_paths:
            inner = below(host_path, real)
            if inner is not None and regex.fullmatch("/" + join(shown[1:], inner)):
                return True
    return False


def _spellings(rule: ApprovalRule, places: Sequence[DocsetPath]) -> Iterator[tuple[str, str]]:
    """Pairs of a shown path and the real one behind it, among which the rule could match."""
    names = takewhile(lambda name: "*" not in name, rule.path.split("/"))
    fixed = "/".join(names).rstrip("/") or "/"
    for place in places:
        if (inner := below(fixed, place.at)) is not None:
            written = os.path.join(place.real().host_path, inner).rstrip("/")
            # The rule may name a link: then it binds both that and the file behind it.
            yield from ((fixed, written), (fixed, os.path.realpath(written)))
        elif below(place.at, fixed):
            yield place.at, place.real().host_path
