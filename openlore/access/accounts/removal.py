"""Removing an account, with every credential that it holds."""

from sqlalchemy import Connection, delete, insert

from openlore.access.accounts import accounts
from openlore.access.accounts.model import Account, Actor
from openlore.access.credentials import stored
from openlore.db import account_schema


def remove_account(connection: Connection, actor: Actor, login: str) -> Account:
    """Remove an account of the actor's tenant. Its files, history and activity stay."""
    actor.require_manager("remove accounts")
    account = accounts.named(connection, actor, login)
    actor.require_over(account)
    accounts.require_other_owner(connection, actor, account)
    remove_principal(connection, account.id)
    return account


def remove_principal(connection: Connection, principal_id: str) -> None:
    """Revoke a principal's credentials, and delete its account if it has one. Checks no role."""
    stored.revoke_all(connection, principal_id)
    account = accounts.by_id(connection, principal_id)
    if account is None:
        return
    current, removed = account_schema.accounts, account_schema.removed_accounts
    connection.execute(delete(current).where(current.c.id == account.id))
    # An identity of lore.json keeps its ID, so it can join and be removed more than once.
    connection.execute(delete(removed).where(removed.c.id == account.id))
    record = {column.name: getattr(account, column.name) for column in removed.c}
    connection.execute(insert(removed), record)
    accounts.projects_changed(connection, account.tenant_id)
