"""A caller's rights are computed once, and again as soon as a membership changes."""

from contextlib import closing

import pytest
from twisted.internet.defer import Deferred

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.grants import AccountGrants
from openlore.access.control import Access
from openlore.access.principal import Caller, Principal
from openlore.base.config.settings import Settings, WorkspaceSettings
from openlore.db.database import Database


class InlineDatabase:
    """`ThreadedDatabase.read`, in the calling thread."""

    def __init__(self, connection):
        self.connection = connection

    async def read(self, query, *arguments):
        return query(self.connection, *arguments)


@pytest.fixture
def world(tmp_path):
    settings = Settings(data_dir=tmp_path, workspaces=WorkspaceSettings(True))
    with closing(Database.open(settings)) as database, database.transaction(True) as connection:
        owner, access = accounts.ensure_owner(connection), Access(settings)
        access.providers.append(AccountGrants(access, InlineDatabase(connection)))

        def rights(user):
            found, caller = [], Caller(Principal(owner.id, owner.login), "ssh", user)
            Deferred.fromCoroutine(access.rights(caller)).addBoth(found.append)
            return found[0]

        yield connection, accounts.operator(connection), rights
        access.audit.close()


def test_rights_are_reused_until_a_project_changes(world):
    connection, operator, rights = world
    first = rights("agent-1")
    assert rights("agent-1") is first and rights("agent-2") is first

    def projects_now():
        return {each.slug: each.display_name for each in rights("agent-1").workspace.projects}

    projects.create(connection, operator, "shop")
    assert projects_now() == {"default": "Default", "shop": "shop"}
    assert [rights(user).workspace.current.slug for user in ("shop", "x")] == ["shop", "default"]
    projects.describe(connection, operator, "shop", "Shop")
    assert projects_now()["shop"] == "Shop"
    projects.archive(connection, operator, "shop")
    assert "shop" not in projects_now()
    projects.remove_member(connection, operator, "default", "owner")
    assert projects_now() == {}
