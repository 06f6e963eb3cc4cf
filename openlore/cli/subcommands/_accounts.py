"""What the commands that administer accounts share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from openlore.base.errors import ConfigError, Refusal
from openlore.base.text import timestamp
from openlore.cli.subcommands._client import report
from openlore.cli.subcommands._server import json_option, print_records, transaction, with_settings

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from openlore.access.accounts.model import Account, Actor
    from openlore.access.policy.model import Identity
    from openlore.base.config.settings import Settings

#: A record and the sentence that reports it; or a list, and what to say if it is empty.
CommandResult = tuple[Any, str]

ROLE = click.Choice(["owner", "admin", "member"])

tenant_option = click.option("--tenant", default="default", metavar="SLUG", show_default=True)
user_option = click.option("--user", metavar="LOGIN", help="By default the first owner.")


class AdminContext:
    """The operator at one tenant, inside one transaction."""

    def __init__(self, settings: Settings, connection: Connection, tenant: str) -> None:
        self.settings = settings
        self.connection = connection
        self.tenant = tenant

    @property
    def actor(self) -> Actor:
        from openlore.access.accounts import accounts

        return accounts.operator(self.connection, self.tenant)

    def account(self, login: str | None) -> Account:
        """The named account, or the first owner. A lore.json identity joins the tenant here."""
        from openlore.access.accounts import accounts

        connection, actor = self.connection, self.actor
        if login is None:
            return accounts.ensure_owner(connection, self.tenant)
        known = accounts.by_login(connection, actor.tenant, login)
        if known is None and login in load_identities(self.settings):
            return accounts.adopt(connection, actor.tenant, login)
        return accounts.named(connection, actor, login)


@contextmanager
def admin_context(settings: Settings, tenant: str) -> Iterator[AdminContext]:
    """A writing transaction as the operator. A `Refusal` leaves it as a `ConfigError`."""
    try:
        with transaction(settings, write=True) as connection:
            yield AdminContext(settings, connection, tenant)
    except Refusal as refusal:
        raise ConfigError(str(refusal)) from None


def administers(function: Callable[..., CommandResult]) -> Callable[..., None]:
    """Make a command of a function that takes an `AdminContext`, and print its result."""

    @wraps(function)
    def run(settings: Settings, tenant: str, as_json: bool, **given: Any) -> None:
        with admin_context(settings, tenant) as admin:
            result, words = function(admin, **given)
        if isinstance(result, list):
            print_records(result, as_json, words)
        else:
            report(as_json, result, words)

    return tenant_option(json_option(with_settings(run)))


def load_identities(settings: Settings) -> Mapping[str, Identity]:
    """The identities of lore.json by name; none if there is no such file."""
    from openlore.access.policy.file import load_policy
    from openlore.cli.subcommands._policy import auth_path, layout_for_checking

    path = auth_path(settings)
    if not path.exists():
        return {}
    return load_policy(path, layout_for_checking(settings)).identities


def moment(seconds: float | None) -> str | None:
    return None if seconds is None else timestamp(seconds)
