"""Checks a policy against the disk: a path that names nothing protects nothing."""

import os
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import takewhile

from attrs import frozen

from openlore.access.policy.docsets import ApprovalRule, Docset, DocsetPath
from openlore.access.policy.layout import Layout, stored_path, upward
from openlore.access.policy.model import Policy
from openlore.vfs.folder import fold
from openlore.vfs.source import below


@frozen
class Finding:
    """Something wrong with a path in lore.json."""

    docset: str
    #: `paths` or `requires_approval`.
    key: str
    text: str
    #: Whether it leaves files more open than the policy says, and so stops start-up.
    is_fatal: bool = True


def check_locations(policy: Policy, layout: Layout) -> Iterator[Finding]:
    """What is wrong with the paths of the docsets and of their approval rules."""
    own = (place for docset in policy.docsets.values() for place in docset.places)
    places = {fold(place.at): place for place in (*layout.served, *own)}
    for docset in policy.docsets.values():
        for place in docset.places:
            if place.store.managed:
                yield from _misplaced(docset, place, layout)
            elif not os.path.exists(place.host_path):
                yield _missing(docset, place, policy)
        for rule in docset.approval_rules:
            yield from _unmatched(docset, rule, places)


def _missing(docset: Docset, place: DocsetPath, policy: Policy) -> Finding:
    if wider := wider_docset(docset, place, policy):
        nearest = _nearest(place.store.root, place.subtree, cutoff=0.6)
        remedy = f"did you mean {nearest!r}?" if nearest else "correct the path, or create it"
        text = f"nothing is at {place.at}, so its files may be in the docset '{wider}'; {remedy}"
        return Finding(docset.name, "paths", text)
    return Finding(docset.name, "paths", f"nothing is at {place.at} yet", is_fatal=False)


def wider_docset(docset: Docset, place: DocsetPath, policy: Policy) -> str | None:
    """Another docset in the same folder to which the files of `place` could have fallen."""
    neighbours = [
        (other.name, each)
        for other in policy.docsets.values()
        for each in other.places
        if each.store == place.store and os.path.isdir(each.host_path)
    ]
    for name, each in neighbours:
        if name != docset.name and below(place.subtree, each.subtree):
            return name
    # A home is usually named before anything is in it.
    if any(identity.home == docset.name for identity in policy.identities.values()):
        return None
    callers = [policy.guest.grants, *(each.grants for each in policy.identities.values())]
    outsiders = [grants for grants in callers if docset.name not in grants]
    return next((name for name, _ in neighbours if any(name in each for each in outsiders)), None)


def _misplaced(docset: Docset, place: DocsetPath, layout: Layout) -> Iterator[Finding]:
    """A path outside every served folder is new space, unless it was meant to be inside one."""
    if layout.settings.knowledge.project and below(place.at, "/knowledge") is not None:
        return
    # Space that agents have filled was surely meant.
    is_fatal = not any(files for _, _, files in os.walk(place.host_path))
    first, _, rest = place.at[1:].partition("/")
    for served in layout.served:
        names = [fold(name.strip("/")) for name in layout.names_of(served.at, served.store.root)]
        meant = [place.at[1:], *(below(place.at[1:], name) for name in names if name)]
        meant += [below(place.at, served.store.root)]
        meant += [rest] if rest and get_close_matches(fold(first), names, cutoff=0.7) else []
        for inner in filter(None, meant):
            if found := _ignoring_case(served.store.root, inner):
                right = os.path.join(served.at, found)
                text = (
                    f"{place.at} lies outside {served.at}, so it is kept under data_dir and does "
                    f"not protect the served folder's {found}; write {right}"
                )
                text += " or use --mount /" * (inner == place.at[1:])
                yield Finding(docset.name, "paths", text, is_fatal)
                return


def _unmatched(
    docset: Docset, rule: ApprovalRule, places: Mapping[str, DocsetPath]
) -> Iterator[Finding]:
    """`places` are by their folded paths."""
    names = rule.path.rstrip("/").split("/")
    fixed = "/".join(takewhile(lambda name: not {"*", "?", "["} & set(name), names)) or "/"
    around = [places[path] for path in upward(fold(fixed)) if path in places]
    if not around:
        inside = (each for at, each in places.items() if below(at, fold(fixed)))
        # `/*.md` starts above the docsets, but has too few names to reach into one.
        if not any("**" in rule.path or _starts_like(each.at, names) for each in inside):
            meant = os.path.join(docset.path, rule.path[1:])
            text = f"{rule.path} lies in no docset, so it can never match; did you mean {meant}?"
            yield Finding(docset.name, "requires_approval", text)
        return
    place = around[0]
    inner = "/".join(fixed.split("/")[place.at.rstrip("/").count("/") + 1 :])
    if place.store.managed or not inner or _ignoring_case(place.host_path, inner):
        return
    # The rule may be for what does not exist yet, or for a file whose removal was approved.
    nearest = _nearest(place.host_path, inner, cutoff=0.8)
    is_typo = nearest is not None and not any(map(str.isdigit, inner.rpartition("/")[2]))
    remedy = f"; did you mean {nearest!r}? If not, create it" if is_typo else " yet"
    yield Finding(docset.name, "requires_approval", f"nothing is at {fixed}{remedy}", is_typo)


def _starts_like(path: str, pattern: list[str]) -> bool:
    pairs = zip(fold(path).split("/"), pattern, strict=False)
    return all(fnmatchcase(name, fold(glob)) for name, glob in pairs)


def _ignoring_case(folder: str, path: str) -> str | None:
    """The spelling of what `path` names in `folder`, in whatever letter case."""
    found = ""
    for name in path.split("/"):
        if not os.path.lexists(os.path.join(folder, found, name)):
            same = (each for each in _names(folder, found) if fold(each) == fold(name))
            if not (name := next(same, "")):
                return None
        found = os.path.join(found, name)
    return found


def _nearest(folder: str, path: str, cutoff: float) -> str | None:
    """The existing name that is most like the first name in `path` that does not exist."""
    parent = ""
    for name in stored_path(folder, path).split("/"):
        if not os.path.lexists(os.path.join(folder, parent, name)):
            names = {fold(each): each for each in _names(folder, parent)}
            close = get_close_matches(fold(name), names, n=1, cutoff=cutoff)
            return names[close[0]] if close else None
        parent = os.path.join(parent, name)
    return None


def _names(folder: str, inner: str) -> list[str]:
    try:
        return os.listdir(os.path.join(folder, inner))
    except OSError:
        return []
