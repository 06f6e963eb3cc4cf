import re
from urllib.parse import parse_qs, urlsplit

import pytest

from openlore.knowledge.config import GitSettings
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.forges import forge_of
from openlore.knowledge.levels import Level
from openlore.knowledge.proposals import proposals_to
from support.knowledge import LOCK, git, http_service

PULLS = "/api/v3/repos/acme/lore/pulls"


def states(project):
    with project.open() as opened:
        return [x.state for x in proposals_to(opened.store, opened.config.levels[1], None)]


def test_a_plain_remote_gets_a_branch_with_one_commit(machine):
    project = machine.project(team={"other.md": "x"})
    team = project["team"]
    main = team.git("rev-parse", "main")
    proposal = project.store("bug:auth:jwt", "Skew.", "team", ["auth", "jwt"]).proposal
    assert re.fullmatch(r"lore/bug-auth-jwt-\d{10}", proposal.branch) and proposal.pr_url is None
    assert team.git("log", "--format=%s by %an", "--name-status", f"main..{proposal.branch}") == (
        "lore: add bug:auth:jwt by Ada\n\nA\tbug/auth/jwt.md"
    )
    assert team.git("show", f"{proposal.branch}:bug/auth/jwt.md") == (
        "---\ntags: [auth, jwt]\ncreated_by: lore-agent\n---\n\nSkew."
    )
    assert team.git("rev-parse", "main") == main
    assert project.store("bug:auth:jwt", "Skew.", "team", "auth,jwt").proposal == proposal
    assert project.store("bug:auth:jwt", "Drift.", "team").proposal.branch != proposal.branch


def test_negation_and_revival_keep_the_file_and_its_front_matter(machine):
    project = machine.project(team={"my note.markdown": "---\nowners: [web]\n---\nOld."}).synced()
    team = project["team"]
    team.merge(project.negate("my note", "Moved.", "team").proposal.branch)
    assert project.synced().winner("my note") is None
    team.merge(project.store("my note", "New.", "team").proposal.branch)
    assert (team.path / "my note.markdown").read_text() == "---\nowners: [web]\n---\n\nNew.\n"
    assert [x.action for x in project.synced().history("my note", "team")][1:] == [
        "negated",
        "updated",
    ]


@pytest.mark.parametrize("how", ["squashed", "edited", "changed locally", "rejected"])
def test_what_becomes_of_the_individual_entry(machine, how):
    project = machine.project(team={})
    team = project["team"]
    project.store("k", "Mine.")
    branch = project.store("k", "Mine.", "team").proposal.branch
    if how == "squashed":
        team.git("merge", "-q", "--squash", branch)
        team.commit({})
    elif how != "rejected":
        team.merge(branch)
        team.commit({"k.md": "Reworded."})
    if how == "changed locally":
        project.store("k", "Second thoughts.")
    team.git("branch", "-q", "-D", branch)
    assert (project.synced().winner("k"), states(project)) == {
        "squashed": (("team", "Mine."), ["merged"]),
        "edited": (("team", "Reworded."), ["merged"]),
        "changed locally": (("individual", "Second thoughts."), ["merged"]),
        "rejected": (("individual", "Mine."), ["closed"]),
    }[how]


def test_refusals_push_nothing(machine):
    project = machine.project(team={"same.md": "Same."}).synced()
    team = project["team"]
    (team.path / "out").symlink_to(machine.home)
    team.commit({"late.md": LOCK + "Locked after the last sync."})
    for key, message in [
        ("..:..:escape", "is not a key"),
        ("out:escape", "git update-index failed"),
        ("late", "locked at team"),
        ("same", "says just that"),
    ]:
        with pytest.raises(KnowledgeError, match=message):
            project.store(key, "Same.", "team")
    project.lore("config", "set", "lore.hierarchy.0.writable", "false")
    with pytest.raises(KnowledgeError, match="takes no proposals"):
        project.store("k", "v", "team")
    assert team.proposals == [] and list(machine.home.rglob("escape*")) == []


def test_a_machine_with_no_git_identity_can_propose(machine):
    project = machine.project(team={})
    (machine.home / "gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    branch = project.store("k", "v", "team").proposal.branch
    assert project["team"].git("log", "-1", "--format=%an", branch) == "lore-agent"


@pytest.fixture
def github(machine, monkeypatch):
    """A stand-in for GitHub's REST API that gives its `answers` in turn."""
    with http_service(lambda request: server.answers.pop(0)) as server:
        server.repository = machine.repository("lore")
        url = f"{server.url}/acme/lore.git"
        git(machine.home, "config", "--global", f"url.{server.repository.path}.insteadOf", url)
        machine.configure(git={"base_url": server.url, "token_env": "FORGE_TOKEN"})
        monkeypatch.setenv("FORGE_TOKEN", "t0ken")
        server.project = machine.project(team=url)
        server.pull = {"number": 7, "html_url": f"{server.url}/acme/lore/pull/7", "state": "open"}
        yield server


def test_github_gets_the_documented_request(github):
    github.answers = [(201, github.pull)]
    proposal = github.project.store("a:b", "Fact.", "team").proposal
    (request,) = github.requests
    assert (request.command, request.path, proposal.pr_url) == (
        "POST",
        PULLS,
        github.pull["html_url"],
    )
    assert request.json.pop("body")
    assert request.json == {"title": "lore: add a:b", "head": proposal.branch, "base": "main"}
    names = ("Authorization", "Accept", "X-GitHub-Api-Version")
    assert [request.headers[name] for name in names] == [
        "Bearer t0ken",
        "application/vnd.github+json",
        "2022-11-28",
    ]
    assert request.headers["User-Agent"].startswith("openlore/")
    assert github.repository.proposals == [proposal.branch]


def invalid(**error):
    return 422, {"message": "Validation Failed", "errors": [{"resource": "PullRequest", **error}]}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((401, {"message": "Bad credentials"}), "401: Bad credentials (the token is wrong"),
        ((403, {"message": "Resource not accessible by integration"}), "right to write pull"),
        ((404, {"message": "Not Found"}), "or the token cannot see it"),
        (invalid(field="base", code="invalid"), "Validation Failed; base: invalid"),
        ((403, {}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1800000000}), "2027-01-15T08"),
        ((429, {"message": "Slow down"}, {"Retry-After": 30}), "rate limited; try again after"),
        ((403, {"message": "You have exceeded a secondary rate limit"}), "try again after"),
        ((502, b"<html>"), "502: no reason given"),
        ((201, {}), "does not describe a pull request"),
    ],
)
def test_githubs_errors_are_told_and_a_retry_reuses_the_branch(github, answer, message):
    github.answers = [answer, (201, github.pull)]
    with pytest.raises(KnowledgeError, match="is pushed, but has no pull request") as raised:
        github.project.store("k", "v", "team")
    assert message in str(raised.value) and "t0ken" not in str(raised.value)
    proposal = github.project.store("k", "v", "team").proposal
    assert (proposal.pr_number, github.repository.proposals) == (7, [proposal.branch])


def test_a_pull_request_that_exists_is_found(github):
    exists = invalid(code="custom", message="A pull request already exists for acme:lore/k.")
    github.answers = [exists, (200, [github.pull])]
    proposal = github.project.store("k", "v", "team").proposal
    assert proposal.pr_number == 7
    assert parse_qs(urlsplit(github.requests[1].path).query) == {
        "head": [f"acme:{proposal.branch}"],
        "base": ["main"],
        "state": ["open"],
    }


def test_a_renamed_repository_is_followed_but_the_token_goes_nowhere_else(github):
    github.answers = [(307, {}, {"Location": "/api/v3/repositories/1/pulls"}), (201, github.pull)]
    assert github.project.store("k", "v", "team").proposal.pr_number == 7
    assert github.requests[1].json == github.requests[0].json
    with http_service(lambda request: (201, github.pull)) as elsewhere:
        github.answers = [(307, {}, {"Location": elsewhere.url})]
        with pytest.raises(KnowledgeError, match="answered 307"):
            github.project.store("k", "w", "team")
        assert elsewhere.requests == []


@pytest.mark.parametrize(("merged", "winner"), [(True, "team"), (False, "individual")])
def test_the_forge_tells_of_a_squash_with_edits(github, merged, winner):
    project, ended = github.project, github.pull | {"state": "closed", "merged": merged}
    github.answers = [(201, github.pull), (200, github.pull), (500, {}), (200, ended)]
    project.store("k", "Mine.")
    project.store("k", "Mine.", "team")
    github.repository.commit({"k.md": "Reworded."})
    assert (project.sync().notes, states(project)) == ([], ["open"])
    assert "cannot tell what became of" in project.sync().notes[0]
    assert project.synced().winner("k")[0] == winner
    assert (github.requests[-1].command, github.requests[-1].path) == ("GET", f"{PULLS}/7")


def test_the_token_of_gh_is_the_last_resort(github, machine, monkeypatch):
    monkeypatch.delenv("FORGE_TOKEN")
    program = machine.home / "gh"
    program.write_text("#!/bin/sh\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(machine.home), prepend=":")
    with pytest.raises(KnowledgeError, match="no GitHub token: set FORGE_TOKEN"):
        github.project.store("k", "v", "team")
    program.write_text('#!/bin/sh\necho "$1-$2"\n')
    github.answers = [(201, github.pull)]
    github.project.store("k", "v", "team")
    assert github.requests[0].headers["Authorization"] == "Bearer auth-token"


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("https://github.com/acme/lore", "https://api.github.com"),
        ("git@github.com:acme/lore.git", "https://api.github.com"),
        ("ssh://git@forge.example:2222/acme/lore.git", "https://forge.example/git/api/v1"),
        ("https://forge.example/git/acme/lore/", "https://forge.example/git/api/v1"),
        ("https://github.com.example/acme/lore", None),
        ("/srv/acme/lore", None),
    ],
)
def test_which_remotes_are_forges(url, api):
    settings = GitSettings("gitea", "https://forge.example/git/", "OWN_TOKEN")
    forge = forge_of(Level(1, "team", url, "main"), settings)
    assert (forge and (forge.api, forge.owner, forge.repository)) == (api and (api, "acme", "lore"))
    assert forge is None or ("OWN_TOKEN" in forge.variables) == (forge.kind == "Gitea")
