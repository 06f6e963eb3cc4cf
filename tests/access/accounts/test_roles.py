"""What owners, admins and members may administer, as the signed-in pages ask for it."""

from contextlib import ExitStack, closing
from functools import cache

import pytest

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import Actor
from openlore.access.accounts.removal import remove_account
from openlore.access.credentials import account_keys, project_tokens, ssh_sessions
from openlore.base.config.settings import Settings
from openlore.base.errors import Forbidden, NotFound
from openlore.db.database import Database

MANAGERS = {"owner", "admin"}
WEB = ("oidc", "https://issuer.invalid", "subject")
OPERATIONS = {
    "create a project": (MANAGERS, lambda *by: projects.create(*by, "new")),
    "archive a project": (MANAGERS, lambda *by: projects.archive(*by, "alpha")),
    "add an account": (MANAGERS, lambda *by: accounts.add(*by, "new")),
    "add an admin": ({"owner"}, lambda *by: accounts.add(*by, "new", role="admin")),
    "change a role": ({"owner"}, lambda *by: accounts.set_role(*by, "member", "admin")),
    "join a project": (MANAGERS, lambda *by: projects.set_member(*by, "alpha", "admin")),
    "raise a member": ({"owner"}, lambda *by: projects.set_member(*by, "alpha", "member", "admin")),
    "remove a member": (MANAGERS, lambda *by: remove_account(*by, "member")),
    "make a token": (MANAGERS, lambda *by: project_tokens.create(*by, "alpha")),
    "act as the owner": ({"owner"}, lambda *by: project_tokens.create(*by, "alpha", login="owner")),
    "be a member": (MANAGERS, lambda *by: account_keys.link_web_identity(*by, "other", *WEB)),
    "be one who spawns": (set(), lambda *by: account_keys.link_web_identity(*by, "spawner", *WEB)),
    "be an identity": (set(), lambda *by: account_keys.link_web_identity(*by, "ada", *WEB)),
    "list the owner's keys": ({"owner"}, lambda *by: account_keys.keys_of(*by, "owner")),
}


@pytest.fixture(scope="module")
def database_on(tmp_path_factory):
    @cache
    def make(new_database):
        settings = Settings(data_dir=tmp_path_factory.mktemp("roles"), database=new_database())
        database = stack.enter_context(closing(Database.open(settings)))
        with database.transaction(write=True) as connection:
            populate(connection)
        return database

    with ExitStack() as stack:
        yield make


@pytest.fixture
def connection(database_on, new_database):
    database = database_on(new_database)
    with database.transaction(write=True) as connection, connection.begin_nested() as changes:
        yield connection
        changes.rollback()


def populate(connection):
    accounts.ensure_owner(connection)
    accounts.ensure_owner(connection, "acme", "foreigner")
    operator = accounts.operator(connection)
    projects.create(connection, operator, "alpha")
    for role in ("admin", "member"):
        accounts.add(connection, operator, role, role=role)
    projects.set_member(connection, operator, "alpha", "member")
    accounts.add(connection, operator, "other")
    accounts.set_capabilities(connection, accounts.add(connection, operator, "spawner"), ["spawn"])
    accounts.adopt(connection, operator.tenant, "ada")


def actor(connection, name):
    account = accounts.by_name(connection, name)
    return Actor(accounts.tenant_of(connection, account), account)


@pytest.mark.parametrize("role", ["owner", "admin", "member"])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_role_does_only_its_own(connection, role, operation):
    allowed, work = OPERATIONS[operation]
    try:
        work(connection, actor(connection, role))
        done = True
    except Forbidden:
        done = False
    assert done == (role in allowed)


def test_another_tenant_s_owner_finds_nothing_even_by_its_id(connection):
    owner, foreigner = actor(connection, "owner"), actor(connection, "acme/foreigner")
    token = project_tokens.create(connection, owner, "alpha")[0].token
    terms = ssh_sessions.SessionRequest("SHA256:x")
    session = ssh_sessions.open_for(connection, owner.account.id, "owner", terms).session
    for work, name in (
        (project_tokens.revoke, token.id),
        (ssh_sessions.revoke, session.username),
        (projects.members, "alpha"),
        (remove_account, "member"),
    ):
        with pytest.raises(NotFound):
            work(connection, foreigner, name)
    assert (
        project_tokens.visible(connection, foreigner)
        == ssh_sessions.visible(connection, foreigner)
        == []
    )
    assert [each.login for each in accounts.members(connection, foreigner)] == ["foreigner"]
