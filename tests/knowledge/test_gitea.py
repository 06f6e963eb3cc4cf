"""Pull requests on a real Gitea, which the tests start on a free loopback port."""

import os
import pwd
import secrets
import subprocess
import tempfile
from pathlib import Path

import pytest
from attrs import frozen

from openlore.base.http import request
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.forges import forge_of
from support.daemon import free_ports, wait_until
from support.knowledge import serving
from support.programs import require

pytestmark = pytest.mark.services

SETTINGS = """\
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
DISABLE_GIT_HOOKS = true
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


@frozen
class Gitea:
    url: str
    token: str

    def api(self, path, body=None):
        return request(
            f"{self.url}/api/v1{path}",
            body,
            headers={"Authorization": f"token {self.token}"},
            seconds=60,
        )

    def merge(self, repository, proposal, how):
        path = f"/repos/ada/{repository}/pulls/{proposal.pr_number}/merge"
        # It refuses until it has checked that the branch merges.
        wait_until(lambda: self.api(path, {"Do": how}).status == 200)


@pytest.fixture(scope="module")
def gitea():
    (port,) = free_ports(1)
    # Gitea does not run as root, and pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        (home / "app.ini").write_text(SETTINGS.format(home=home, port=port))
        options = {
            "cwd": home,
            "env": {"PATH": os.environ["PATH"], "HOME": folder, "USER": user.pw_name},
        }
        if os.geteuid() == 0:
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (home, home / "app.ini"):
                os.chown(path, user.pw_uid, user.pw_gid)
        program = [require("gitea"), "--work-path", home, "--config", home / "app.ini"]
        with serving([*program, "web"], port, home / "gitea.log", **options):
            account = "--username ada --email ada@example.com --must-change-password=false"
            create = ["admin", "user", "create", *account.split(), "--access-token"]
            create += ["--password", secrets.token_hex()]
            said = subprocess.check_output([*program, *create], text=True, **options)
            token = next(line for line in said.splitlines() if "Access token" in line).split()[-1]
            yield Gitea(f"http://127.0.0.1:{port}", token)


@pytest.fixture
def project(gitea, machine, monkeypatch, request):
    name = request.node.name
    made = gitea.api("/user/repos", {"name": name, "private": True, "auto_init": True})
    assert made.status == 201, made.json()
    machine.configure(git={"provider": "gitea", "base_url": gitea.url})
    monkeypatch.setenv("GITEA_TOKEN", gitea.token)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    project = machine.project(team=made.json()["clone_url"].replace("//", f"//ada:{gitea.token}@"))
    project.name = name
    return project


def test_a_pull_request_is_opened_merged_and_cleans_up(gitea, project):
    project.store("bug:auth:jwt", "Clock skew.")
    proposal = project.store("bug:auth:jwt", "Clock skew.", "team", "auth").proposal
    (pull,) = gitea.api(f"/repos/ada/{project.name}/pulls").json()
    assert (pull["html_url"], pull["title"]) == (proposal.pr_url, "lore: add bug:auth:jwt")
    assert (pull["head"]["ref"], pull["base"]["ref"]) == (proposal.branch, "main")
    assert project.synced().winner("bug:auth:jwt")[0] == "individual"
    gitea.merge(project.name, proposal, "squash")
    assert project.sync().counts == {"created": 1, "promoted": 1}
    winner = project.resolve("bug:auth:jwt").winner
    assert (winner.level.name, winner.entry.tags) == ("team", "auth")
    assert gitea.token not in str(winner.describe())
    with project.open() as opened:
        forge = forge_of(winner.level, opened.config.git)
    assert forge.pull_request(proposal.pr_number).state == "merged"
    (file,) = gitea.api(f"/repos/ada/{project.name}/contents/bug/auth?ref=main").json()
    assert file["html_url"].replace("branch/main", "commit/c") == forge.file_url("c", file["path"])

    gitea.merge(project.name, project.negate("bug:auth:jwt", "Fixed.", "team").proposal, "merge")
    assert project.synced().winner("bug:auth:jwt") is None


def test_a_bad_token_is_told_and_no_pull_request_is_opened_twice(gitea, project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GITEA_TOKEN", "0" * 40)
        with pytest.raises(KnowledgeError, match=r"is pushed.*Gitea answered 401"):
            project.store("k", "v", "team")
    branches = gitea.api(f"/repos/ada/{project.name}/branches").json()
    (branch,) = {each["name"] for each in branches} - {"main"}
    by_hand = {"title": "By hand", "head": branch, "base": "main"}
    pull = gitea.api(f"/repos/ada/{project.name}/pulls", by_hand).json()
    assert project.store("k", "v", "team").proposal.pr_url == pull["html_url"]
