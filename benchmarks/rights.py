"""What a command costs a member of 500 projects, against a member of 5 on the same server.

python -m benchmarks.rights
"""

import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.harness import Daemon, Report, fetch, race, wait_until
from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import new_id
from openlore.access.credentials import oauth
from openlore.base.config.settings import Settings
from openlore.db.database import Database

_COUNTS = (5, 500)
_PAGE = "/projects/p3/tasks/page.md"
_COMMANDS = ("true", f"cat {_PAGE}", "grep -rl needle /projects/p3", f"echo more >> {_PAGE}")


def measure(report: Report, folder: Path) -> None:
    """Add this case's figures to `report`. `folder` is empty."""
    tokens = _add_members(folder)
    few, many = tokens
    with Daemon(folder, None, "--workspaces") as daemon:
        members = {name: partial(_run, daemon, token) for name, token in tokens.items()}
        members[few](f"echo 'A needle.' > {_PAGE}")
        wait_until(lambda: "building" not in members[many]("lore status"), 120)
        for command in _COMMANDS:
            rivals = {name: partial(run, command) for name, run in members.items()}
            times = race(rivals, rounds=100, warm_up=20)
            report.compare(f"{many}: {command.split()[0]}", times, many, few, at_most=2)


def _add_members(folder: Path) -> dict[str, str]:
    """An access token for a member of each number of projects, by a label."""
    tokens = {}
    database = Database.open(Settings(data_dir=folder / ".openlore"))
    with closing(database), database.transaction(write=True) as connection:
        operator = accounts.operator(connection)
        made = [projects.create(connection, operator, f"p{n}") for n in range(max(_COUNTS))]
        for count in _COUNTS:
            member = accounts.add(connection, operator, f"member-of-{count}")
            for project in made[:count]:
                projects.join(connection, project, member)
            holder = {"principal_id": member.id, "principal_name": member.login}
            client = {"client_id": "benchmark", "client_name": "benchmark", "resource": ""}
            grant = oauth.Grant(
                id=new_id("oag"), **holder, **client, scope=oauth.FULL, created=0, expires=0
            )
            secret = tokens[f"{count} projects"] = oauth.new_secret(oauth.TokenKind.ACCESS)
            oauth.add_grant(connection, grant)
            oauth.add_token(connection, grant, secret, grant.scope, 3600)
    return tokens


def _run(daemon: Daemon, token: str, command: str) -> str:
    bearer = {"Authorization": f"Bearer {token}"}
    reply = fetch(daemon, "/api/shell", {"command": command}, headers=bearer).json
    assert reply["exit_code"] == 0, reply
    return str(reply["stdout"])


if __name__ == "__main__":
    report = Report("Growth with a caller's projects")
    with tempfile.TemporaryDirectory() as name:
        measure(report, Path(name))
    report.finish()
