import itertools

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
def team(tmp_path_factory):
    with Team(tmp_path_factory.mktemp("changes"), FILES, POLICY, config=CONFIG) as team:
        yield team


class Folder:
    """A new folder of a docset: its `path` for commands, and `/ NAME` for the disk."""

    def __init__(self, team, docset):
        name = f"{docset}/t{next(_numbers)}"
        self.path = f"/docs/{name}"
        self.real = team.docs / name
        self.real.mkdir()
        self._team = team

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
