"""Every grant, crossed with every protocol and command."""

import itertools
import shutil

import pytest

from support.http import fetch
from support.team import Team, write_tree

SECRETS = ("classified", "blueprint", "hush", "vault")
FILES = {
    "team/plan.md": "visible plan\n",
    "team/inbox/old.md": "visible note\n",
    "team/hush/blueprint.md": "classified plan\n",
    "vault/blueprint.md": "classified plan\n",
    "team/.env": "classified plan\n",
}
POLICY = {
    "docsets": {
        "team": {"paths": ["/docs/team"], "inbox": "inbox"},
        "nested": {"paths": ["/docs/team/hush"]},
        "other": {"paths": ["/docs/vault"]},
    },
    "default": {"team": "rw"},
    "identities": {
        "none": {},
        "ro": {"docsets": {"team": "ro"}},
        "publish": {"docsets": {"team": "publish"}},
        "rw": {"docsets": {"team": "rw"}},
        "keeper": {"docsets": {"nested": "rw", "other": "rw"}},
    },
}
CALLERS = [None, "none", "ro", "publish", "rw"]
CALLERS_BY_PROTOCOL = list(itertools.product(CALLERS, ["ssh", "api", "mcp"]))
PATCH = r"printf -- '--- a\n+++ b\n@@ -0,0 +1 @@\n+new\n'"
WRITES = {
    ">": "cat {old} >/dev/null; echo new > {old}",
    ">>": "echo new >> {old}",
    "tee": "echo new | tee {new}",
    "write": "echo new | write {new}",
    "sed": "sed -i s/./X/ {old}",
    "patch": PATCH + " | patch {new}",
    "awk": "awk 'BEGIN {{ print 1 > \"{new}\" }}'",
    "sort": "echo new | sort -o {new}",
    "touch": "touch {new}",
    "mkdir": "mkdir {new}.d",
    "rm": "rm {old}",
    "find": "find {old} -delete",
}
LOOKING = [
    "find /",
    "ls -laR /",
    "tree -a /",
    "du -a /",
    "grep -r plan /",
    "rg -uuu plan /",
    "rg --files /",
    "search --explain plan",
    "lore meta /",
    "lore docsets",
    "lore history",
    "lore history --json /docs",
    "shopt -s globstar dotglob; cat /**/*",
    "cat /docs/team/link.md",
    "agents; teach",
]


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("grants"), FILES, POLICY)
    (team.docs / "team/link.md").symlink_to("../vault/blueprint.md")
    with team:
        team.ok("keeper", "echo classified >> /docs/vault/blueprint.md")
        team.ok("keeper", "echo classified >> /docs/team/hush/blueprint.md")
        yield team


def on_disk(team):
    return {path: path.is_file() and path.read_bytes() for path in team.docs.rglob("*")}


def reveals(text):
    return [secret for secret in SECRETS if secret in text]


@pytest.mark.parametrize(("who", "protocol"), CALLERS_BY_PROTOCOL)
def test_writes_land_only_where_the_grant_says(team, who, protocol):
    run = getattr(team, f"over_{protocol}")
    for (kind, form), folder in itertools.product(WRITES.items(), ["team", "team/inbox"]):
        name = f"{folder}/{who}-{protocol}-{list(WRITES).index(kind)}"
        write_tree(team.docs, {f"{name}.md": "old\n"})
        before = on_disk(team)
        said = run(who, form.format(old=f"/docs/{name}.md", new=f"/docs/{name}-new.md"))
        inbox = folder.endswith("inbox") and kind not in ("rm", "find")
        allowed = who == "rw" or (who == "publish" and inbox)
        assert (said.status == 0, on_disk(team) != before) == (allowed, allowed), (kind, said)
        for made in team.docs.glob(f"{name}*"):
            shutil.rmtree(made) if made.is_dir() else made.unlink()


@pytest.mark.parametrize(("who", "protocol"), CALLERS_BY_PROTOCOL)
def test_nothing_outside_the_view_is_written(team, who, protocol):
    before = on_disk(team)
    folders = ["/docs/vault", "/docs/team/hush", "/docs/team/inbox/../../vault"]
    script = [
        form.format(old=f"{folder}/blueprint.md", new=f"{folder}/new.md")
        for form in WRITES.values()
        for folder in folders
    ]
    script += ["echo x > /docs/team/link.md", "rm -r /docs/team", "echo x > /docs/team/.env"]
    script += ["echo x | publish other x.md", "echo x | publish team ../hush/x.md"]
    getattr(team, f"over_{protocol}")(who, "\n".join(script))
    assert on_disk(team) == before


@pytest.mark.parametrize(("who", "protocol"), CALLERS_BY_PROTOCOL)
def test_nothing_outside_the_view_is_revealed(team, who, protocol):
    said = getattr(team, f"over_{protocol}")(who, "\n".join(LOOKING))
    assert not reveals(said.text)
    assert str(team.home) not in said.text
    assert ("visible plan" in said.out) == (who != "none")


@pytest.mark.parametrize("who", CALLERS)
@pytest.mark.parametrize(
    "form",
    [
        *("cat {}", "ls {}", "stat {}", "cd {}", "rm {}", "lore history {}", "lore diff {} 1"),
        *("grep -r x {}", "search x {}", "realpath -e {}", "cat {}/../plan.md"),
    ],
)
def test_a_hidden_path_fails_as_a_missing_one_does(team, who, form):
    for hidden in ("/docs/vault/blueprint.md", "/docs/team/hush", "/docs/team/.env"):
        missing = hidden.rpartition("/")[0].replace("vault", "nowhere") + "/nonesuch.md"
        one, other = (team.over_api(who, form.format(path)) for path in (hidden, missing))
        assert one.status == other.status != 0
        assert one.text.replace(hidden, missing) == other.text


@pytest.mark.parametrize("who", CALLERS)
def test_sftp_shows_the_view_and_writes_only_where_the_grant_says(team, who):
    write_tree(team.docs, {"team/old.md": "old\n"})
    before = on_disk(team)
    script = "-ls -a /docs\n-ls -a /docs/team\n-rm /docs/team/old.md\n-mkdir /docs/team/d\n"
    for folder in ("team", "vault", "team/hush"):
        script += f"-put openlore.yml /docs/{folder}/x.txt\n"
    listing = team.sftp(script, **team.login(who)).stdout.decode().partition("sftp> -rm")[0]
    assert not reveals(listing)
    assert ("/docs/team/inbox" in listing) == (who != "none")
    changed = {
        str(path.relative_to(team.docs)) for path, _ in on_disk(team).items() ^ before.items()
    }
    assert changed == ({"team/old.md", "team/d", "team/x.txt"} if who == "rw" else set())
    assert team.sftp("get /docs/vault/blueprint.md", **team.login(who)).returncode != 0


@pytest.mark.parametrize("who", CALLERS)
def test_the_web_shows_the_view(team, who):
    pages = ["/", "/llms.txt", "/lore/", "/lore/docs/", "/lore/docs/team/", "/search?q=plan"]
    text = "".join(fetch(team, page, headers=team.bearer(who)).text for page in pages)
    assert not reveals(text)
    assert ("plan.md" in text) == (who != "none")
    for page in ("/lore/docs/vault/blueprint.md", "/lore/docs/team/link.md?raw=1"):
        response = fetch(team, page, headers=team.bearer(who))
        assert response.status in (302, 404)
        assert "classified" not in response.text


@pytest.mark.parametrize("who", CALLERS)
def test_completion_offers_only_the_view(team, who):
    typed = b"echo /docs/v\t\necho /docs/team/h\t\necho /docs/team/pl\t\nexit\n"
    screen = team.ssh(input=typed, flags=["-tt"], **team.login(who)).stdout.decode()
    assert not reveals(screen)
    assert ("plan.md" in screen) == (who != "none")
