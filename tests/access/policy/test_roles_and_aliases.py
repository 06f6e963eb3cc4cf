"""Roles, aliases, and the commands that edit them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from openlore.access.policy import explanation
from openlore.access.policy.editing import JsonText
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.cli.subcommands import identity, role
from openlore.cli.subcommands._policy import edited_policy

POLICY = {
    "roles": {
        "staff": {"allow": {"capabilities": ["spawn", "approve@x"]}},
        "bot": {"deny": {"capabilities": ["spawn"]}},
    },
    "docsets": {
        "kb": {
            "paths": ["/docs"],
            "aliases": ["/kb"],
            "inbox": "new",
            "access": {"allow": {"guest": "ro", "staff": "rw", "bot": "publish"}},
        },
        "hr": {"paths": ["/docs/hr"], "access": {"allow": {"staff": "ro"}, "deny": ["bot"]}},
        "mia": {"paths": ["/home/mia"]},
    },
    "identities": [
        {"name": "mia", "roles": ["staff"], "home": "mia", "docsets": {"hr": "rw"}},
        {"name": "both", "roles": ["bot", "staff"], "docsets": {"hr": "rw"}},
        {"name": "none"},
    ],
}


def changed(path, value):
    document = JsonText(json.dumps(POLICY))
    document.set(path, value)
    return document.text.encode()


def grants(site, who):
    return {each.docset.name: each.grant.value for each in site.rights(who).holdings}


def test_grants_add_up_and_one_denial_wins(site):
    site.start(POLICY)
    assert grants(site, "mia") == {"kb": "rw", "hr": "rw", "mia": "rw"}
    assert grants(site, "both") == {"kb": "rw"}
    assert (grants(site, None), grants(site, "none")) == ({"kb": "ro"}, {})
    assert site.rights("mia").capabilities == {"spawn", "approve@x"}
    assert site.rights("both").capabilities == {"approve@x"}
    assert site.files("both") == {"/docs/a.md", "/docs/drafts/d.md"}


def test_check_gives_the_reasons(site):
    policy = site.start(POLICY)
    rows = {row[:2]: (row[2], *row[4:]) for row in explanation.grant_rows(policy)}
    assert rows["mia", "hr"] == ("rw", "read, write", "direct")
    assert rows["mia", "mia"] == ("rw", "read, write (home)", "home")
    assert rows["both", "kb"] == ("rw", "read, write", "role staff")
    assert rows["both", "hr"] == ("-", "see nothing", "denied to role bot")
    assert rows["none", "-"] == ("-", "see nothing", "no grant")
    remarks = list(explanation.remarks(site.layout.settings, policy))
    assert {"both lacks spawn: role bot denies it.", "mia holds spawn (role staff)."} < set(remarks)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (("identities", 2, "roles"), ["staf"], "no role 'staf'; did you mean 'staff'"),
        (("identities", 2, "roles"), ["bot", "bot"], "listed twice"),
        (("identities", 2, "roles"), [" bot"], "not a name"),
        (("identities", 2, "roles"), ["guest"], "no identity can hold"),
        (("identities", 2, "name"), "anonymous", "stands for callers with no identity"),
        (("identities", 2, "home"), "mia", "already the home of 'mia'"),
        (("roles", "guest"), {}, "built in"),
        (("roles", ""), {}, "not a name"),
        (("roles", "bot", "deny", "capabilites"), [], "did you mean 'capabilities'"),
        (("roles", "bot", "deny", "capabilities"), ["Spwan"], "denies nothing; did you mean"),
        (("docsets", "hr", "access", "deny"), ["bots"], "no role 'bots'"),
        (("docsets", "hr", "access", "allow", "guest"), "publish", "guests may only read"),
        (("docsets", "mia", "access", "deny"), ["staff"], "denied to its owner's role staff"),
        (("docsets", "twin"), {"paths": ["/docs/hr/"]}, "also the root of the docset 'hr'"),
        (("docsets", "twin"), {"paths": [{"hr": "/people"}]}, "also the root of the docset 'hr'"),
        (("docsets", "hr", "aliases"), ["people"], "clean absolute path"),
        (("docsets", "hr", "aliases"), ["/people/"], "clean absolute path"),
        (("docsets", "hr", "aliases"), ["/home"], "would cover /home/mia"),
        (("docsets", "hr", "aliases"), ["/docs/drafts"], "would cover a file or folder"),
        (("docsets", "hr", "aliases"), ["/kb/people"], "overlaps /kb"),
        (("docsets", "hr", "aliases"), ["/jobs/x"], "overlaps /jobs"),
    ],
)
def test_an_unclear_policy_stops(site, path, value, cause):
    with pytest.raises(ConfigError, match=cause):
        site.start(changed(path, value))


def test_an_alias_is_there_only_for_readers_and_leads_to_the_real_path(site):
    site.start(changed(("docsets", "hr", "aliases"), ["/docs/people"]))
    mia, guest = site.view("mia"), site.view()
    assert mia.resolve("/kb/people/new.md") == ("/docs/hr/new.md", None)
    assert mia.lookup("/kb", follow=False).is_directory
    assert site.files("mia") == {"/docs/a.md", "/docs/drafts/d.md", "/docs/hr/pay.md"}
    assert guest.lookup("/kb").listdir() == ["a.md", "drafts"]
    assert not site.view("none").exists("/kb")


def test_an_approval_rule_on_an_alias_binds_the_real_path(site):
    rules = [{"path": "/kb/drafts/**", "capability": "approve@x"}]
    policy = site.start(changed(("docsets", "kb", "requires_approval"), rules))
    assert policy.docsets["kb"].approval_rules[0].path == "/docs/drafts/**"


def run(line):
    group, *words = line.split()
    command = {"role": role, "identity": identity}[group].command
    return CliRunner().invoke(command, words, catch_exceptions=False)


WRITTEN = """\
{
\t"//": "first note",
\t"//": "second note",
\t"future": [1,   2],
\t"docsets": {"kb": {"paths": ["/docs"]}, "mia": {"paths": ["/home/mia"]}},
\t"roles": {},
\t"identities": [
\t\t{"name": "ada"}
\t]
}
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_commands_keep_comments_layout_and_unknown_keys(site, line_end):
    file = site.home / "lore.json"
    site.save(before := WRITTEN.replace("\n", line_end).encode())
    for line in (
        "role add --name staff --comment People",
        "role grant --role staff --docset kb --grant rw",
        "role grant --role guest --docset kb",
        "role deny --role staff --docset mia",
        "role capability allow --role staff --capability spawn",
        "role capability deny --role staff --capability approve@x",
        "identity add --name bo --role staff",
        "identity add --name mia --home mia",
        "identity role add --identity ada --role staff",
    ):
        result = run(line)
        assert result.exit_code == 0
        assert "future: unknown key" in result.stderr
    assert file.read_bytes().startswith(before[: before.index(b'"docsets"')])
    document = json.loads(file.read_text())
    assert document["docsets"]["kb"]["access"] == {"allow": {"staff": "rw", "guest": "ro"}}
    assert document["roles"]["staff"] == {
        "comment": "People",
        "allow": {"capabilities": ["spawn"]},
        "deny": {"capabilities": ["approve@x"]},
    }
    assert document["identities"] == [
        {"name": "ada", "roles": ["staff"]},
        {"name": "bo", "roles": ["staff"]},
        {"name": "mia", "home": "mia"},
    ]


def test_commands_take_rights_away(site):
    site.start(POLICY)
    for line in (
        "role undeny --role bot --docset hr",
        "role revoke --role guest --docset kb",
        "role capability remove --role staff --capability spawn --effect allow",
        "identity role remove --identity both --role bot",
        "role remove --role bot",
        "identity remove none",
    ):
        assert run(line).exit_code == 0
    assert (grants(site, None), grants(site, "both")) == ({}, {"kb": "rw", "hr": "rw"})
    assert site.rights("both").capabilities == {"approve@x"}
    assert "bot" not in (site.home / "lore.json").read_text().replace("both", "")
    assert list(site.policy().identities) == ["mia", "both"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("role add --name staff", "already has"),
        ("role add --name guest", "built in"),
        ("role remove --name bot", "held by both"),
        ("role grant --role staf --docset kb", "did you mean 'staff'"),
        ("role grant --role staff --docset kb --grant all", "expected ro"),
        ("role grant --role guest --docset kb --grant rw", "guests may only read"),
        ("role deny --role staff --docset mia", "denied to its owner's role"),
        ("role revoke --role bot --docset hr", "has no grant"),
        ("role capability remove --role bot --capability spawn", "--effect"),
        ("role add --name x --auth missing.json", "No such file"),
        ("identity add --name x --role nobody", "no role 'nobody'"),
        ("identity role add --identity x --role bot", "no identity 'x'"),
    ],
)
def test_a_refused_command_changes_nothing(site, line, cause):
    site.save(POLICY)
    with pytest.raises(ConfigError, match=cause):
        run(line)
    assert json.loads((site.home / "lore.json").read_text()) == POLICY


def test_commands_at_the_same_time_lose_nothing(site):
    site.save(POLICY)
    settings = Settings(auth_file=site.home / "lore.json")

    def add(name):
        with edited_policy(settings) as document:
            document.set(("roles", name), {})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, "abcdefgh"))
    assert set(json.loads(settings.auth_file.read_text())["roles"]) == {
        *POLICY["roles"],
        *"abcdefgh",
    }
