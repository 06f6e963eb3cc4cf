"""What a credential may do with the rights of its principal."""

from collections.abc import Iterable

from openlore.base.errors import Refusal

PERSON = (
    "bootstrap:read",
    "home:read",
    "home:write",
    "project:read",
    "project:write",
    "projects:read",
)
TOKEN = ("bootstrap:read", "project:read", "sources:read", "ssh-session:create")
HOME = frozenset({"home:read", "home:write"})
ALL = tuple(sorted({*PERSON, *TOKEN, "admin"}))

_IMPLIES = {
    "admin": ALL,
    "home:write": ("home:read",),
    "project:write": ("project:read",),
    # Whoever may look across the tenant's projects may read what they all share.
    "projects:read": ("sources:read",),
}


def implied(scopes: Iterable[str]) -> frozenset[str]:
    return frozenset(each for scope in scopes for each in (scope, *_IMPLIES.get(scope, ())))


def checked(scopes: Iterable[str], allowed: Iterable[str], holder: str) -> list[str]:
    """Sorted. `holder` names the kind of credential in an error."""
    wanted, permitted = sorted(set(scopes)), sorted(allowed)
    if not wanted:
        raise Refusal("name at least one scope")
    for scope in wanted:
        if scope not in permitted:
            fault = f"{holder} cannot have the scope" if scope in ALL else "there is no scope"
            raise Refusal(f"{fault} {scope!r}; choose from {', '.join(permitted)}")
    return wanted
