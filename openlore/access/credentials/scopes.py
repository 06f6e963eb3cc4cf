"""Scopes: the part of its principal's rights that a credential may use."""

from collections.abc import Iterable

from attrs import frozen

from openlore.base.errors import Refusal

#: The default scopes of a person's own credentials, and of a project's token.
PERSON = (
    "bootstrap:read",
    "home:read",
    "home:write",
    "project:read",
    "project:write",
    "projects:read",
)
TOKEN_READ = ("bootstrap:read", "project:read", "sources:read")
TOKEN = (*TOKEN_READ, "ssh-session:create")
HOME = frozenset({"home:read", "home:write"})
ALL = tuple(sorted({*PERSON, *TOKEN, "admin"}))

_IMPLIES = {
    "admin": ALL,
    "home:write": ("home:read",),
    "project:write": ("project:read",),
    # Whoever may look across the tenant's projects may read what they all share.
    "projects:read": ("sources:read",),
}


@frozen
class CredentialLimits:
    """What a valid credential may use of its principal's rights. The default is all of them."""

    scopes: tuple[str, ...] = PERSON
    #: The project in which the caller starts.
    project_id: str | None = None
    #: Whether the scopes bind the docsets of lore.json too, and not only projects and homes.
    delegated: bool = False
    #: Whether it reaches only that project and what is public.
    confined: bool = False
    with_capabilities: bool = True

    def allows(self, scope: str) -> bool:
        return scope in implied(self.scopes)


UNLIMITED = CredentialLimits()


def implied(scopes: Iterable[str]) -> frozenset[str]:
    """The scopes, and those that they imply."""
    return frozenset(each for scope in scopes for each in (scope, *_IMPLIES.get(scope, ())))


def checked(scopes: Iterable[str], allowed: Iterable[str], holder: str) -> list[str]:
    """The scopes, sorted, if all are allowed. `holder` names the kind of credential in an error."""
    wanted, permitted = sorted(set(scopes)), sorted(allowed)
    if not wanted:
        raise Refusal("name at least one scope")
    for scope in wanted:
        if scope not in permitted:
            reason = f"{holder} cannot have the scope" if scope in ALL else "there is no scope"
            raise Refusal(f"{reason} {scope!r}; choose from {', '.join(permitted)}")
    return wanted
