import itertools
from contextlib import ExitStack
from functools import cache

import pytest

from support.team import Team

POLICY = {
    "docsets": {
        "team": {"paths": ["/docs/team"], "inbox": "inbox", "max_write_size": 100},
        "loose": {"paths": ["/docs/loose"], "write_conflict_policy": "last_write_wins"},
        "ops": {
            "paths": ["/docs/ops"],
            "requires_approval": [
                {"path": "/docs/ops/*/policy.md", "capability": "approve@oncall"},
                {"paths": ["/docs/ops/*/law/**"], "capability": "approve@legal"},
            ],
        },
        "mirror": {"paths": [{"ops": "/mirror"}]},
    },
    "identities": {
        "ada": {
            "docsets": dict.fromkeys(["team", "loose", "ops", "mirror"], "rw"),
            "capabilities": ["spawn", "approve@oncall"],
        },
        "bob": {"docsets": dict.fromkeys(["team", "loose", "ops"], "rw")},
        "oncall": {"docsets": {"ops": "rw"}, "capabilities": ["approve@oncall"]},
        "stranger": {"docsets": {"team": "rw"}, "capabilities": ["approve@oncall"]},
    },
}
FILES = {"team/a.md": "", "loose/a.md": "", "ops/a.md": ""}
CONFIG = "max_jobs: 1\nlimits: {file_size: 1MiB, queued_jobs: 1, job_time: 3s}\n"
_numbers = itertools.count()


@pytest.fixture(scope="session")
def team_on(tmp_path_factory):
    @cache
    def start(new_database):
        home = tmp_path_factory.mktemp("changes")
        return stack.enter_context(
            Team(home, FILES, POLICY, config=CONFIG, database=new_database())
        )

    with ExitStack() as stack:
        yield start


@pytest.fixture
def team(team_on, new_database):
    return team_on(new_database)


class Folder:
    """A new folder of a docset: its `path` for commands, and `/ NAME` for the disk."""

    def __init__(self, team, docset):
        self._name = f"{docset}/t{next(_numbers)}"
        self.path = f"/docs/{self._name}"
        self.real = team.served / self._name
        self._team = team
        team.put(self._name)

    def put(self, name, text=None):
        self._team.put(f"{self._name}/{name}", text)

    def __truediv__(self, name):
        return self.real / name

    def run(self, who, command):
        return self._team.over_api(who, f"cd {self.path}; {command}")

    def ok(self, who, command):
        return self._team.ok(who, f"cd {self.path}; {command}")


@pytest.fixture
def here(team):
    return Folder(team, "team")


@pytest.fixture
def loose(team):
    return Folder(team, "loose")


@pytest.fixture
def ops(team):
    return Folder(team, "ops")
