"""Roles: the one model of who may do what. Direct grants are a role that one identity holds."""

from collections.abc import Iterable, Mapping

from attrs import field, frozen

from openlore.access.policy.docsets import AccessLevel

#: The role of callers with no credential or an unknown key. No identity holds it.
GUEST = "guest"


@frozen
class Role:
    """What its holders are allowed and denied."""

    #: How `openlore check` names it: `role staff`, `its own grant`.
    label: str
    #: Access levels, by docset.
    grants: Mapping[str, AccessLevel] = field(factory=dict)
    denied_docsets: frozenset[str] = frozenset()
    capabilities: frozenset[str] = frozenset()
    denied_capabilities: frozenset[str] = frozenset()


def granted_docsets(roles: Iterable[Role]) -> dict[str, AccessLevel]:
    """The strongest grant of any role on each docset, unless some role is denied that docset."""
    grants: dict[str, AccessLevel] = {}
    denied: set[str] = set()
    for role in roles:
        denied |= role.denied_docsets
        for name, level in role.grants.items():
            if name not in grants or level.strength > grants[name].strength:
                grants[name] = level
    return {name: level for name, level in grants.items() if name not in denied}


def granted_capabilities(roles: Iterable[Role]) -> frozenset[str]:
    """The capabilities that some role allows and none denies."""
    allowed: set[str] = set()
    denied: set[str] = set()
    for role in roles:
        allowed |= role.capabilities
        denied |= role.denied_capabilities
    return frozenset(allowed - denied)
