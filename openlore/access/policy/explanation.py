"""Says who can do what under a policy, and why."""

from collections.abc import Iterator, Sequence

from openlore.access.policy.docsets import AccessLevel, DocsetGrant, Rights
from openlore.access.policy.model import Policy
from openlore.access.policy.roles import Role
from openlore.base.config.settings import Settings

HEADER = ("WHO", "DOCSET", "GRANT", "PATHS", "CAN", "WHY")


def grant_rows(policy: Policy) -> Iterator[tuple[str, ...]]:
    """A row under `HEADER` for each docset that a caller holds, or would hold but for a denial."""
    for name, identity in policy.identities.items():
        yield from _rows(policy, name, identity.roles, policy.rights_of(identity))
    if policy.allow_keyless or policy.unknown_identity == "allow":
        yield from _rows(policy, "(anonymous)", [policy.guest], policy.rights_of(None))


def remarks(settings: Settings, policy: Policy) -> Iterator[str]:
    """Sentences on what the rows leave out: admission, capabilities, workloads and approvals."""
    if settings.readonly:
        yield "The server is read-only, whatever the grants say (readonly: true)."
    keyless = "admitted as anonymous" if policy.allow_keyless else "refused"
    unknown = "admitted as anonymous" if policy.unknown_identity == "allow" else "refused"
    yield f"Callers with no key are {keyless}; unknown SSH keys are {unknown}."
    for name, identity in policy.identities.items():
        for capability in sorted({each for role in identity.roles for each in role.capabilities}):
            allowing = _labels([each for each in identity.roles if capability in each.capabilities])
            denying = [each for each in identity.roles if capability in each.denied_capabilities]
            if denying:
                yield f"{name} lacks {capability}: {_labels(denying)} denies it."
            else:
                yield f"{name} holds {capability} ({allowing})."
        for rule in identity.match:
            tests = {"sub": rule.sub, "sub_prefix": rule.sub_prefix, "aud": rule.aud, **rule.claims}
            given = ", ".join(f"{key} {value}" for key, value in tests.items() if value)
            yield f"Workloads of {rule.issuer} with {given} act as {name} (scope {rule.scope})."
    for docset in policy.docsets.values():
        for alias in docset.aliases:
            yield f"{alias} is another path to {docset.path}."
        for approval in docset.approval_rules:
            needed = approval.capability
            holders = [n for n, each in policy.identities.items() if needed in each.capabilities]
            who = ", ".join(holders) or "no identity holds it"
            yield f"Changes to {approval.path} need {needed} ({who})."


def _rows(
    policy: Policy, who: str, roles: Sequence[Role], rights: Rights
) -> Iterator[tuple[str, ...]]:
    held = {holding.docset.name: holding for holding in rights.holdings}
    names = dict.fromkeys(name for role in roles for name in role.grants)
    if not names:
        yield who, "-", "-", "-", "see nothing", "no grant"
    for name in names:
        docset = policy.docsets[name]
        paths = ",".join([place.at for place in docset.places] or docset.paths)
        if name not in held:
            denying = _labels([role for role in roles if name in role.denied_docsets])
            yield who, name, "-", paths, "see nothing", f"denied to {denying}"
            continue
        holding = held[name]
        levels = {role.label: role.grants[name] for role in roles if name in role.grants}
        strongest = max(level.strength for level in levels.values())
        why = ", ".join(label for label, level in levels.items() if level.strength == strongest)
        if holding.grant.strength < strongest:
            why += "; guests only read"
        elif holding.grant is not AccessLevel.READ and not holding.writes:
            why += "; the docset " + ("is read-only" if docset.readonly else "has no inbox")
        yield who, name, holding.grant.value, paths, _can(rights, holding), why


def _can(rights: Rights, holding: DocsetGrant) -> str:
    actions = ["read"]
    if holding.writes and not all(place.store.readonly for place in holding.docset.places):
        inbox_only = holding.grant is AccessLevel.PUBLISH
        actions.append(f"publish to {holding.docset.inbox}" if inbox_only else "write")
    return ", ".join(actions) + " (home)" * (holding.docset.name == rights.home_docset)


def _labels(roles: Sequence[Role]) -> str:
    return ", ".join(role.label for role in roles)
