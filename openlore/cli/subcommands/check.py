"""`openlore check`: validate openlore.yml and lore.json, and say who can do what."""

from collections.abc import Iterator
from pathlib import Path

import click
from attrs import evolve

from openlore.access.policy.docsets import AccessLevel, DocsetGrant, Rights
from openlore.access.policy.file import load_policy
from openlore.access.policy.layout import Layout
from openlore.access.policy.model import Policy, open_policy
from openlore.base.config.flags import ServeCommand
from openlore.base.config.loader import print_warning
from openlore.base.config.settings import Settings
from openlore.base.text import table
from openlore.cli.subcommands._policy import layout_for_checking
from openlore.commands.skills.custom import load_skills


def check(settings: Settings) -> None:
    if settings.auth_file is None and Path("lore.json").exists():
        print_warning("checking ./lore.json, which a server reads only if --auth names it")
        settings = evolve(settings, auth_file=Path("lore.json").absolute())
    known_folder = bool(settings.docs or settings.folders)
    layout = Layout(settings) if known_folder else layout_for_checking(settings)
    policy = load_policy(settings.auth_file, layout) if settings.auth_file else open_policy(layout)
    load_skills(settings.skills_dir)
    for warning in policy.warnings:
        # Without the served folder there is no telling what exists in it.
        if known_folder or "unknown key" in warning:
            print_warning(warning)
    for path in (settings.config_file, settings.auth_file):
        if path:
            click.echo(f"{path} is valid")
    click.echo(table([("WHO", "DOCSET", "GRANT", "PATHS", "CAN"), *_grants(policy)]), nl=False)
    for line in _remarks(settings, policy):
        click.echo(line)


def _grants(policy: Policy) -> Iterator[tuple[str, ...]]:
    callers = {name: policy.rights_of(each) for name, each in policy.identities.items()}
    if policy.allow_keyless or policy.unknown_identity == "allow":
        callers["(anonymous)"] = policy.rights_of(None)
    for name, rights in callers.items():
        if not rights.holdings:
            yield name, "-", "-", "-", "see nothing"
        for holding in rights.holdings:
            paths = ",".join(place.at for place in holding.docset.places)
            yield name, holding.docset.name, holding.grant.value, paths, _can(rights, holding)


def _can(rights: Rights, holding: DocsetGrant) -> str:
    verbs = ["read"]
    if holding.writes:
        inbox_only = holding.grant is AccessLevel.PUBLISH
        verbs.append(f"publish to {holding.docset.inbox}" if inbox_only else "write")
    return ", ".join(verbs) + " (home)" * (holding.docset.name == rights.home_docset)


def _remarks(settings: Settings, policy: Policy) -> Iterator[str]:
    if settings.readonly:
        yield "The server is read-only, whatever the grants say (readonly: true)."
    keyless = "admitted as anonymous" if policy.allow_keyless else "refused"
    unknown = "admitted as anonymous" if policy.unknown_identity == "allow" else "refused"
    yield f"Callers with no key are {keyless}; unknown SSH keys are {unknown}."
    for identity in policy.identities.values():
        if identity.capabilities:
            yield f"{identity.name} holds {', '.join(sorted(identity.capabilities))}."
    for rule in (rule for docset in policy.docsets.values() for rule in docset.approval_rules):
        holders = [
            name for name, each in policy.identities.items() if rule.capability in each.capabilities
        ]
        who = ", ".join(holders) or "nobody holds it"
        yield f"Changes to {rule.path} need {rule.capability} ({who})."


command = ServeCommand("check", check)
command.help = "Validate openlore.yml and lore.json, and print who can do what."
