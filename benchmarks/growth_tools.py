"""What the growth benchmarks share: servers, their members and docsets, and commands on them."""

import json
import os
import sys
import time
from contextlib import closing
from pathlib import Path

from benchmarks import step_timer
from benchmarks.harness import Daemon, Report, fetch, wait_until
from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import new_id
from openlore.access.credentials import oauth
from openlore.base.config.settings import Settings
from openlore.db.database import Database

_CONFIG = "search: {model: off}\nlimits: {command_time: 10m}"
_LONGEST_STEP_MS = 50


def daemon_in(home: Path, *flags: str) -> Daemon:
    """A server of `home`/docs, with a cache of its own, whose reactor's steps are timed."""
    (home / "docs").mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, "XDG_CACHE_HOME": str(home / "cache")}
    launcher = (sys.executable, "-P", step_timer.__file__, "serve")
    return Daemon(home, home / "docs", *flags, config=_CONFIG, env=environment, launcher=launcher)


def report_longest_step(report: Report, home: Path, label: str = "meanwhile") -> None:
    """Of the servers below `home`, since the last call."""
    seconds, place = step_timer.take_longest_step(home)
    label = f"longest reactor step, {label}"
    report.figure(label, seconds * 1000, "ms", at_most=_LONGEST_STEP_MS, detail=place)


def shell(daemon: Daemon, command: str, token: str | None = None, stdin: str | None = None) -> str:
    """The output of a command that must succeed."""
    bearer = {"Authorization": f"Bearer {token}"} if token else {}
    reply = fetch(daemon, "/api/shell", {"command": command, "stdin": stdin}, headers=bearer).json
    assert reply["exit_code"] == 0, reply
    return str(reply["stdout"])


def wait_for_index(daemon: Daemon, token: str | None = None) -> None:
    wait_until(
        lambda: time.sleep(0.5) or "building" not in shell(daemon, "lore status", token), 300
    )


def write_small_pages(folder: Path, count: int) -> None:
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"{number}.md").write_text(f"# Page {number}\n\n{'Some words. ' * 20}\n")


def add_docsets(home: Path, count: int, level: str) -> None:
    """Each docset is a folder inside a further one, and anonymous callers hold them all."""
    docsets = {"all": {"paths": ["/docs"]}}
    for number in range(count):
        team = home / f"docs/teams/t{number}"
        team.mkdir(parents=True)
        (team / "page.md").write_text(f"# Team {number}\n\nA needle.\n")
        docsets[f"t{number}"] = {"paths": [f"/docs/teams/t{number}"]}
    policy = {"docsets": docsets, "default": dict.fromkeys(docsets, level)}
    (home / "lore.json").write_text(json.dumps(policy))


def add_members(home: Path, counts: tuple[int, ...], url: str | None = None) -> dict[str, str]:
    """An access token for a member of each number of projects, by a label."""
    tokens = {}
    database = Database.open(Settings(data_dir=home / ".openlore", database=url))
    with closing(database), database.transaction(write=True) as connection:
        operator = accounts.operator(connection)
        made = [projects.create(connection, operator, f"p{n}") for n in range(max(counts))]
        for count in counts:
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
