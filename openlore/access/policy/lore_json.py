"""From the text of lore.json to a `Policy`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Literal, cast

from attrs import evolve

from openlore.access.credentials.public_keys import fingerprint, key_blob
from openlore.access.policy.docsets import AccessLevel, Docset
from openlore.access.policy.document import Value, advice
from openlore.access.policy.layout import Layout
from openlore.access.policy.model import Identity, Policy, WorkloadRule, starting_directory
from openlore.access.policy.read_docsets import read_docsets
from openlore.access.policy.roles import GUEST, Role
from openlore.base.config.scalars import duration
from openlore.vfs.source import below

_SWITCHES = ("allow_keyless", "unknown_identity")
_TOP_KEYS = (*_SWITCHES, "default_cwd", "docsets", "default", "roles", "identities")
_IDENTITY_KEYS = ("name", "public_key", "docsets", "roles", "home", "capabilities", "match")
_MATCH_KEYS = ("issuer", "sub", "sub_prefix", "aud", "claims", "scope", "ttl")
_LEVELS = [level.value for level in AccessLevel]


def read_policy(
    text: str, file: str, layout: Layout, on_unknown: Callable[[str], None] | None = None
) -> Policy:
    """The policy in `text`. `file` names it in errors. Raises `ConfigError`.

    An unknown key is an error, unless `on_unknown` is there to be told of it.
    """
    return _PolicyReader(evolve(Value.parse(text, file), on_unknown=on_unknown), layout).read()


class _PolicyReader:
    def __init__(self, top: Value, layout: Layout) -> None:
        top.read(dict)
        top.check_keys(_TOP_KEYS, never_null=_SWITCHES)
        self._top = top
        self._layout = layout
        self._settings = layout.settings
        homes = {entry["home"].read(str, "") for entry in top["identities"].elements()}
        self._docsets = read_docsets(top["docsets"], layout, homes)
        self._roles = self._read_roles()

    def read(self) -> Policy:
        top, settings = self._top, self._settings
        identities = self._read_identities()
        if top["roles"].given or any(each["access"].given for _, each in top["docsets"].items()):
            self._check_unambiguous()
            self._check_denials(identities.values())
        # Either file can turn these off, and neither can turn them back on.
        keyless = top["allow_keyless"].read(bool, True) and settings.allow_keyless
        usual = settings.unknown_identity or ("allow" if keyless else "deny")
        unknown = top["unknown_identity"].choice(("allow", "deny"), usual)
        library = {at: self._innermost(at) for at in settings.library_mounts}
        unread = (at for at, names in library.items() if not names)
        cwd = top["default_cwd"]
        return Policy(
            self._docsets,
            self._roles[GUEST],
            identities,
            allow_keyless=keyless,
            unknown_identity="deny" if settings.unknown_identity == "deny" else unknown,
            default_cwd=cwd.absolute_path()
            if cwd.read(str, "")
            else starting_directory(self._layout),
            guests_write=settings.anonymous_writes,
            library_docsets=library,
            warnings=tuple(top.about(f"no docset has {at}, so nobody reads it") for at in unread),
        )

    def _read_roles(self) -> dict[str, Role]:
        """The named roles, and the guest's. Grants stand under the docsets, not the roles."""
        roles = {GUEST: Role(f"role {GUEST}")}
        for name, value in self._top["roles"].items():
            if evolve(value, raw=name).name() == GUEST:
                value.fail(f"'{GUEST}' is built in, and cannot be defined")
            value.check_keys(("allow", "deny"))
            for effect in ("allow", "deny"):
                value[effect].check_keys(("capabilities",))
            roles[name] = Role(
                f"role {name}",
                capabilities=frozenset(_names(value["allow"]["capabilities"])),
                denied_capabilities=frozenset(_names(value["deny"]["capabilities"])),
            )
        grants: dict[str, dict[str, AccessLevel]] = defaultdict(dict)
        denied: dict[str, set[str]] = defaultdict(set)
        grants[GUEST] = self._grants(self._top["default"])
        for docset, value in self._top["docsets"].items():
            value["access"].check_keys(("allow", "deny"))
            for name, grant in value["access"]["allow"].items():
                _check_known(grant, "role", name, roles)
                grants[name][docset] = level = AccessLevel(grant.choice(_LEVELS))
                writes = level is not AccessLevel.READ
                if name == GUEST and writes and not self._settings.anonymous_writes:
                    grant.fail("guests may only read, unless anonymous_writes is set")
            for name in _names(value["access"]["deny"], "role", roles):
                denied[name].add(docset)
        return {
            name: evolve(role, grants=grants[name], denied_docsets=frozenset(denied[name]))
            for name, role in roles.items()
        }

    def _read_identities(self) -> dict[str, Identity]:
        identities: dict[str, Identity] = {}
        owners: dict[str | None, str] = {}
        for value in self._top["identities"].elements():
            identity = self._identity(value)
            if identity.name in identities:
                value["name"].fail(f"'{identity.name}' is used twice")
            if identity.key and identity.key in owners:
                value["public_key"].fail(f"this key already belongs to '{owners[identity.key]}'")
            identities[identity.name], owners[identity.key] = identity, identity.name
        return identities

    def _identity(self, value: Value) -> Identity:
        value.check_keys(_IDENTITY_KEYS)
        name = evolve(value["name"], raw=value["name"].read(str).strip()).name()
        role_names = _names(value["roles"], "role", self._roles)
        if GUEST in role_names:
            value["roles"].fail(f"no identity can hold '{GUEST}'")
        capabilities = frozenset(item.name() for item in value["capabilities"].elements())
        own = Role("direct", self._grants(value["docsets"]), capabilities=capabilities)
        roles = [*(self._roles[each] for each in role_names), own]
        if home := value["home"].read(str, ""):
            _check_known(value["home"], "docset", home, self._docsets)
            for role in roles:
                if home in role.denied_docsets:
                    value["home"].fail(f"'{home}' is denied to its owner's {role.label}")
            if home not in own.grants:
                roles.append(Role("home", {home: AccessLevel.WRITE}))
        return Identity(
            name,
            _key(value["public_key"]),
            tuple(roles),
            tuple(role_names),
            home or None,
            value["comment"].read(str, ""),
            tuple(map(self._workload_rule, value["match"].elements())),
        )

    def _workload_rule(self, value: Value) -> WorkloadRule:
        value.check_keys(_MATCH_KEYS)
        listed = {
            each.issuer_url.rstrip("/"): each.issuer_url for each in self._settings.oidc_issuers
        }
        if not listed:
            value.fail("can never match, as openlore.yml lists no oidc_issuers")
        if len(listed) > 1 and not value["issuer"].given:
            value.fail("needs an `issuer`, as openlore.yml lists several")
        issuer = value["issuer"].read(str, next(iter(listed))).rstrip("/")
        _check_known(value["issuer"], "entry of oidc_issuers", issuer, listed)
        sub, prefix, aud = (
            value[key].name() if value[key].given else None for key in ("sub", "sub_prefix", "aud")
        )
        claims = {key: each.name() for key, each in value["claims"].items()}
        if not (sub or prefix or claims):
            value.fail("would admit every workload of the issuer; give sub, sub_prefix or claims")
        scope = cast(Literal["full", "read"], value["scope"].choice(("full", "read")))
        return WorkloadRule(listed[issuer], scope, sub, prefix, aud, claims, _ttl(value["ttl"]))

    def _grants(self, value: Value) -> dict[str, AccessLevel]:
        for name, grant in value.items():
            _check_known(grant, "docset", name, self._docsets)
        return {name: AccessLevel(grant.choice(_LEVELS)) for name, grant in value.items()}

    def _innermost(self, path: str) -> frozenset[str]:
        """The docsets that name `path`, or else its nearest parent that some docset names."""
        around = [
            (len(named), docset.name)
            for docset in self._docsets.values()
            for named in docset.paths
            if below(path, named) is not None
        ]
        return frozenset(name for length, name in around if length == max(around)[0])

    def _check_denials(self, identities: Iterable[Identity]) -> None:
        """A denied capability that is a misspelling of an allowed one would deny nothing."""
        roles = (*self._roles.values(), *(role for each in identities for role in each.roles))
        allowed = {capability for role in roles for capability in role.capabilities}
        for _, value in self._top["roles"].items():
            for item in value["deny"]["capabilities"].elements():
                # `approve@a` is no misspelling of `approve@b`.
                scope = item.raw.lower().partition("@")[2]
                alike = [each for each in allowed if each.lower().partition("@")[2] == scope]
                if item.raw not in allowed and (hint := advice(item.raw, alike, "")):
                    item.fail(f"nothing allows '{item.raw}', so this denies nothing; {hint}")

    def _check_unambiguous(self) -> None:
        """With roles, no second name or path may lead round a denial."""
        roots: dict[tuple[str, str], str] = {}
        for name, docset in self._docsets.items():
            value = self._top["docsets"][name]
            evolve(value, raw=name).name()
            for root in _roots(docset):
                if (other := roots.setdefault(root, name)) != name:
                    value["paths"].fail(f"{root[1]} is also the root of the docset '{other}'")
        owners: dict[str, str] = {}
        for value in self._top["identities"].elements():
            name, home = value["name"].name(), value["home"].read(str, "")
            if name in (GUEST, "anonymous"):
                value["name"].fail(f"'{name}' stands for callers with no identity")
            if home and (other := owners.setdefault(home, name)) != name:
                value["home"].fail(f"'{home}' is already the home of '{other}'")


def _roots(docset: Docset) -> list[tuple[str, str]]:
    """Each path that the docset names itself, as callers see it and on the host."""
    named = [
        place
        for place in docset.places
        if place.at in docset.paths or all(below(place.at, path) is None for path in docset.paths)
    ]
    shown = [*docset.paths, *(place.at for place in named)]
    return [*(("shown", at) for at in shown), *(("host", each.host_path) for each in named)]


def _names(value: Value, kind: str = "", known: Mapping[str, object] | None = None) -> list[str]:
    """A list of names with none repeated, each of which is among `known` if that is given."""
    names: dict[str, None] = {}
    for item in value.elements():
        if (name := item.name()) in names:
            item.fail(f"'{name}' is listed twice")
        if known is not None:
            _check_known(item, kind, name, known)
        names[name] = None
    return list(names)


def _check_known(value: Value, kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        value.fail(f"there is no {kind} '{name}'; {advice(name, known, 'define it first')}")


def _key(value: Value) -> str | None:
    line = value.read(str, "")
    try:
        return fingerprint(key_blob(line)) if line.strip() else None
    except ValueError as error:
        value.fail(str(error))


def _ttl(value: Value) -> float | None:
    try:
        return duration(str(value.raw)) if value.given else None
    except ValueError as error:
        value.fail(f"{error}, not {value.raw!r}")
