"""What the commands that administer accounts share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from openlore.cli._client import report
from openlore.cli._server import json_option, print_records, transaction, with_settings
from openlore.config.errors import ConfigError
from openlore.vfs.text import timestamp
from openlore.workspace.errors import Refusal

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from openlore.config.settings import Settings
    from openlore.workspace.model import Account, Actor

ROLE = click.Choice(["owner", "admin", "member"])

tenant_option = click.option("--tenant", default="default", metavar="SLUG", show_default=True)
user_option = click.option("--user", metavar="LOGIN", help="By default the first owner.")


class Desk:
    """The operator at one tenant, inside one transaction."""

    def __init__(self, settings: Settings, connection: Connection, tenant: str) -> None:
        self.settings = settings
        self.connection = connection
        self.tenant = tenant

    @property
    def actor(self) -> Actor:
        from openlore.workspace import people

        return people.operator(self.connection, self.tenant)

    def account(self, login: str | None) -> Account:
        """An identity of lore.json joins the tenant when it is first named."""
        from openlore.workspace import people

        connection, actor = self.connection, self.actor
        if login is None:
            return people.ensure_owner(connection, self.tenant)
        known = people.by_login(connection, actor.tenant, login)
        if known is None and login in identities(self.settings):
            return people.adopt(connection, actor.tenant, login)
        return people.named(connection, actor, login)


@contextmanager
def desk_at(settings: Settings, tenant: str) -> Iterator[Desk]:
    try:
        with transaction(settings, write=True) as connection:
            yield Desk(settings, connection, tenant)
    except Refusal as refusal:
        raise ConfigError(str(refusal)) from None


def administers(function: Callable[..., tuple[Any, str]]) -> Callable[..., None]:
    """Passes a `Desk` first. `function` returns a record or a list, and the words for it.

    For a list, the words are what to say when it is empty.
    """

    @wraps(function)
    def run(settings: Settings, tenant: str, as_json: bool, **given: Any) -> None:
        with desk_at(settings, tenant) as desk:
            result, words = function(desk, **given)
        if isinstance(result, list):
            print_records(result, as_json, words)
        else:
            report(as_json, result, words)

    return tenant_option(json_option(with_settings(run)))


def identities(settings: Settings) -> list[str]:
    from openlore.access.policy_file import load_policy
    from openlore.cli._policy import auth_path, layout_for_checking

    path = auth_path(settings)
    if not path.exists():
        return []
    return list(load_policy(path, layout_for_checking(settings)).identities)


def moment(seconds: float | None) -> str | None:
    return None if seconds is None else timestamp(seconds)
