"""`openlore check`: fail on all that would stop start-up, and say who can do what and why."""

import click

from openlore.access.policy import explanation
from openlore.access.policy.file import load_checked_policy, load_policy
from openlore.access.policy.layout import Layout
from openlore.access.policy.model import open_policy
from openlore.base.config.flags import ServeCommand
from openlore.base.config.loader import print_warning
from openlore.base.config.settings import Settings
from openlore.base.text import table
from openlore.changes.cluster.marker import refuse_start_without_database
from openlore.cli.subcommands._policy import layout_for_checking
from openlore.commands.skills.custom import load_skills
from openlore.daemon.preflight import add_sources, check_policy, check_settings
from openlore.tap import check_keys
from openlore.vfs.census import take_census


def check(settings: Settings) -> None:
    """Raises `ConfigError` as the server would with the same arguments."""
    check_settings(settings)
    layout = Layout(settings)
    refuse_start_without_database(settings)
    policy = open_policy(layout)
    census = take_census(layout.mounts(policy.rights_of(None).holdings, ()))
    warnings = add_sources(layout)
    if settings.auth_file and not (layout.served or layout.sources):
        warnings.append("no folder is named, so the paths in lore.json are not checked against one")
        policy = load_policy(settings.auth_file, layout_for_checking(settings))
    elif settings.auth_file:
        policy = load_checked_policy(settings.auth_file, layout)
    warnings += (*policy.warnings, *check_policy(settings, policy))
    load_skills(settings.skills_dir)
    check_keys(settings)
    for warning in warnings:
        print_warning(warning)
    for path in filter(None, (settings.config_file, settings.auth_file)):
        click.echo(f"{path} is valid")
    click.echo(table([explanation.HEADER, *explanation.grant_rows(policy)]), nl=False)
    for line in filter(None, (*explanation.remarks(settings, policy), census.summary())):
        click.echo(line)


command = ServeCommand("check", check)
command.help = "Fail on all that would stop start-up, and print who can do what and why."
