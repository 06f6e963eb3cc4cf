"""Tenants, projects and scopes, crossed with every door."""

import pytest

from support.http import fetch
from support.team import write_tree
from support.workspace import Workplace

# Each area holds one file, whose name and text are the area's word.
AREAS = {
    "apple": ("owner", "/projects/alpha/issues"),
    "berry": ("owner", "/projects/bravo/tasks"),
    "cherry": ("owner", "/home"),
    "damson": ("mia", "/home"),
    "elder": ("olga", "/projects/alpha/issues"),
    "feijoa": ("olga", "/projects/zulu/issues"),
    "kiwano": ("olga", "/home"),
    "lychee": ("outsider", "/home"),
    "guava": (None, "/sources/manual"),
    "hazel": (None, "/sources/handbook"),
    "jujube": (None, "/docs"),
}
# The names that only those who read the area may meet.
NAMES = {"bravo": "berry", "zulu": "feijoa", "acme": "elder", "olga": "elder", "handbook": "hazel"}
SESSION = "ssh-session:create"
TOKENS = {
    "reader": "--project alpha",
    "writer": f"--project alpha --scopes project:write,{SESSION}",
    "blind": f"--project alpha --scopes bootstrap:read,{SESSION}",
    "owners-admin": "--project alpha --scopes admin --identity owner",
    "foreign": "--project alpha --tenant acme --scopes admin",
}
SESSIONS = {
    "whole": "",
    "narrow": "--project bravo --scopes project:read",
    "homely": "--scopes home:write",
}
# What each reads beside the served folder, and what of that it writes.
RIGHTS = {
    None: ("", ""),
    "owner": ("apple berry cherry guava", "apple berry cherry"),
    "mia": ("apple damson guava", "apple damson"),
    "outsider": ("guava lychee", "lychee"),
    "olga": ("elder feijoa hazel kiwano", "elder feijoa kiwano"),
    "whole": ("apple berry cherry guava", "apple berry cherry"),
    "narrow": ("berry", ""),
    "homely": ("cherry", "cherry"),
    "reader": ("apple guava", ""),
    "writer": ("apple", "apple"),
    "blind": ("", ""),
    "owners-admin": ("apple guava", "apple"),
    "foreign": ("elder hazel", "elder"),
}
BY_HTTP = [None, *TOKENS]
TABLE = [*((who, "ssh") for who in RIGHTS), *((w, d) for w in BY_HTTP for d in ("api", "mcp"))]
LOOKING = """
find /; ls -laR /; grep -r fruit /; rg -uuu fruit /; search fruit; lore meta /; lore docsets
lore history; lore history --json /projects; cat /README.md; bootstrap --json; agents; skill; teach
"""


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    home = tmp_path_factory.mktemp("tenants")
    for word, folder in (("guava", "manual"), ("hazel", "handbook"), ("jujube", "docs")):
        write_tree(home / folder, {f"{word}.md": f"fruit {word}\n"})
    with Workplace(home / "run", home / "docs") as place:
        for line in (
            *("auth init", "projects create alpha", "projects create bravo"),
            *("auth add-user mia --project alpha", "auth add-user outsider --role admin"),
            "auth init --tenant acme --login olga",
            *("projects create alpha --tenant acme", "projects create zulu --tenant acme"),
            *("ingest local-folder ../manual", "ingest local-folder ../handbook --tenant acme"),
        ):
            place.admin(line)
        for who in ("owner", "mia", "outsider"):
            place.add_key(who, f"--user {who}")
        place.add_key("olga", "--tenant acme")
        for who, flags in TOKENS.items():
            place.add_token(who, flags)
        for who, flags in SESSIONS.items():
            place.add_session(who, flags)
        for word, (who, folder) in AREAS.items():
            if who:
                place.ok(who, f"echo fruit {word} > {folder}/{word}.md")
        yield place


def check_shown(who, text):
    readable = {"jujube", *RIGHTS[who][0].split()}
    assert {word for word in AREAS if word in text} == readable
    assert [name for name, word in NAMES.items() if name in text and word not in readable] == []


@pytest.mark.parametrize(("who", "door"), TABLE)
def test_each_sees_its_own_and_no_more(place, who, door):
    text = getattr(place, f"over_{door}")(who, LOOKING).text
    check_shown(who, text)
    assert str(place.home.parent) not in text


@pytest.mark.parametrize(("who", "door"), TABLE)
def test_writes_land_only_where_the_scopes_say(place, who, door):
    name = f"mark-{list(RIGHTS).index(who)}-{door}.md"
    folders = {folder for _, folder in AREAS.values()} | {"", "/projects", "/projects/alpha"}
    script = [f"echo x > {folder}/{name}" for folder in folders]
    script += [f"echo x >> {folder}/README.md" for folder in folders]
    getattr(place, f"over_{door}")(who, "\n".join(script))
    everything = [*place.home.parent.rglob("*.md")]
    landed = {path.parent for path in everything if path.name == name}
    written = {path.stem for path in everything if path.stem in AREAS and path.parent in landed}
    assert (written, len(landed)) == (set(RIGHTS[who][1].split()), len(written))
    assert "README.md" not in {path.name for path in everything}


@pytest.mark.parametrize("who", RIGHTS)
def test_sftp_shows_the_same_view(place, who):
    folders = {"/projects", "/sources", *(folder for _, folder in AREAS.values())}
    done = place.sftp("".join(f"-@ls {folder}\n" for folder in folders), **place.login(who))
    check_shown(who, done.stdout.decode())


@pytest.mark.parametrize("who", BY_HTTP)
def test_the_web_shows_the_same_view(place, who):
    pages = ["/llms.txt", "/lore/", "/search?q=fruit", "/tree?q=.md", "/api/tree"]
    check_shown(who, "".join(fetch(place, page, headers=place.bearer(who)).text for page in pages))
    for word, (_, folder) in AREAS.items():
        raw = fetch(place, f"/lore{folder}/{word}.md?raw=1", headers=place.bearer(who))
        assert (raw.text == f"fruit {word}\n") == (word in f"jujube {RIGHTS[who][0]}")


@pytest.mark.parametrize("form", ["ls {}", "lore history {}", "lore url {}", "echo > {}/issues/a"])
def test_another_s_project_fails_as_a_missing_one_does(place, form):
    missing = place.over_api("writer", form.format("/projects/absent"))
    for slug in ("bravo", "zulu"):
        hidden = place.over_api("writer", form.format(f"/projects/{slug}"))
        assert (hidden.text.replace(slug, "absent"), hidden.status) == (
            missing.text,
            missing.status,
        )
    assert missing.status != 0


@pytest.mark.parametrize(
    "line",
    [
        *("projects archive zulu", "projects add-member alpha olga", "auth remove-user olga"),
        *("token create --project zulu", "sources remove handbook"),
    ],
)
def test_a_name_is_looked_up_in_one_tenant(place, line):
    said = place.cli(*line.split())
    assert (said.status, "there is no" in said.err) == (1, True)


def test_bootstrap_needs_its_scope(place):
    said = place.over_ssh("writer", "bootstrap --json")
    assert (said.status, said.out) == (126, "")
    assert "bootstrap:read" in said.err
