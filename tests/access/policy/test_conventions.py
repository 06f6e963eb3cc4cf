"""OKF and skills collections, on a real server, with a git server on loopback."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from attrs import evolve

from openlore.base.config.settings import PluginSettings, Settings, SkillsSettings
from openlore.base.errors import Refusal
from openlore.commands.options import UsageError
from openlore.commands.skills._specs import parse_spec
from openlore.documents.conventions.skills import Remote, SkillFile
from openlore.sources.skills import fetch_skills
from support.programs import require
from support.team import Team, write_tree

NOTE = "---\ntype: Note\n---\n"
BUNDLE = {
    "index.md": '---\nokf_version: "0.2"\n---\n# Top\n'
    "[a](a.md) [s](/sub/) [w](https://x.test) [h](#top)\n",
    "a.md": NOTE + "See [gone](/gone.md#x) and [out](../out.md).\n![i](none.png) `[c](code.md)`\n",
    "bare.md": "# No front matter\n",
    "fields.md": "---\ntype: Attested Computation\nstatus: old\nstale_after: soon\n"
    "sources: [{title: x}]\ngenerated: {by: a}\nverified: [{by: a}]\n---\n",
    "log.md": "# Log\n## 2026-01-01\n## 2026-02-01\n## March\n",
    "sub/index.md": "---\ntitle: x\n---\ntext\n",
    "sub/log.md": "---\ntitle: x\n---\n",
    "data.json": "{}",
}
POLICY = {
    "docsets": {
        "kb": {"paths": ["/docs/kb"], "okf": {}, "aliases": ["/k"], "inbox": "new"},
        "nested": {"paths": ["/docs/kb/free"]},
        "lax": {"paths": ["/docs/lax"], "okf": {"enforce": False, "patterns": ["c-*.md"]}},
        "rest": {"paths": ["/docs"]},
    },
    "identities": {
        "ada": {"docsets": dict.fromkeys(("kb", "nested", "lax", "rest"), "rw")},
        "cy": {"docsets": {"rest": "rw"}},
        "bo": {"docsets": {"kb": "publish", "rest": "ro"}},
    },
}


def skill(name, more=""):
    return f"---\nname: {name}\ndescription: Does {name}.\n{more}---\nSteps.\n"


class Forge(ThreadingHTTPServer):
    """Serves the repository /acme/skills.git by git's smart HTTP, and keeps each request."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _GitHandler)
        self.home, self.work, self.requests = home, home / "acme/skills.git", []
        self.url = f"http://127.0.0.1:{self.server_port}/acme/skills"
        self.work.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run([require("git"), "-C", self.work, *identity, *words], check=True)

    def commit(self, files):
        write_tree(self.work, files)
        self.git("add", "-A")
        self.git("commit", "-qm", "change")


class _GitHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.home),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        command, env = ["git", "http-backend"], os.environ | variables
        reply = subprocess.run(command, env=env, input=body, capture_output=True).stdout
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def forge(tmp_path_factory):
    with Forge(tmp_path_factory.mktemp("forge")) as server:
        files = {
            "pdf/SKILL.md": skill("pdf", "version: 1.0\n"),
            "pdf/notes/old.md": "old",
            "pdf/run.py": "",
            "csv/SKILL.md": skill("csv"),
            "bad/SKILL.md": "---\nname: ../x\ndescription: d\n---\n",
        }
        write_tree(server.home, {"host.md": "of the host"})
        write_tree(server.work, files)
        (server.work / "pdf/link.md").symlink_to(server.home / "host.md")
        server.commit({})
        server.git("tag", "v1")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    files = {f"bundle/{name}": text for name, text in BUNDLE.items()}
    files |= {"kb/ok.md": NOTE + "[b](old.md)\n", "kb/old.md": "# Old\n", "kb/free/f.md": ""}
    files |= {"lax/x.md": ""}
    config = "plugins: {skills: {enabled: true, private_hosts: [127.0.0.1], remote_check_ttl: 0}}"
    with Team(tmp_path_factory.mktemp("conventions"), files, POLICY, config=config) as running:
        yield running


def records(team, command, who="ada"):
    said = team.over_api(who, command)
    return [json.loads(line) for line in said.out.splitlines()], said.status


def result(team, command, who="ada"):
    lines, status = records(team, f"skills {command}", who)
    return lines[-1]["status"], status


def test_validate_reports_each_rule(team):
    said = team.over_api("ada", "lore validate /docs/bundle")
    *findings, summary = said.out.splitlines()
    assert [line.partition("]")[0] + "]" for line in findings] == [
        "a.md:4:12: error [openlore/broken-link]",
        "a.md:4:34: error [openlore/link-outside-bundle]",
        "bare.md:1:1: error [okf/concept]",
        "fields.md:2:1: warning [okf/computation]",
        "fields.md:3:1: warning [okf/status]",
        "fields.md:4:1: warning [okf/stale-after]",
        "fields.md:5:1: warning [okf/sources]",
        "fields.md:7:1: warning [okf/verified]",
        "log.md:3:1: error [okf/log-order]",
        "log.md:4:1: error [okf/log-date]",
        "sub/index.md:1:1: error [okf/index-frontmatter]",
        "sub/index.md:1:1: error [okf/index-structure]",
        "sub/log.md:1:1: error [okf/log-frontmatter]",
        "sub/log.md:1:1: error [okf/log-structure]",
    ]
    assert (summary, said.status) == ("9 errors, 5 warnings", 1)


def test_validate_follows_patterns_and_warns_of_aliases(team):
    assert team.ok("ada", "lore validate /docs/lax") == "0 errors, 0 warnings\n"
    assert (
        "ok.md:4:5: warning [openlore/alias-referrer]"
        in team.over_api("bo", "lore validate /k").out
    )


@pytest.mark.parametrize(
    "command",
    [
        "echo x > /docs/kb/new.md",
        "echo x > /k/NEW.MD",
        "printf -- '---\\ntype: 3\\n---\\n' > /docs/kb/new.md",
        "sed -i /type/d /docs/kb/ok.md",
        "printf '\\377' >> /docs/kb/ok.md",
        "cp /docs/bundle/bare.md /docs/kb/",
        "mv /docs/bundle/bare.md /docs/kb/",
        "echo x | publish kb new.md",
    ],
)
def test_okf_binds_every_write(team, command):
    said = team.over_api("ada", command)
    assert (said.status, "okf: /docs/kb/" in said.err) == (1, True), said


def test_okf_lets_the_rest_through(team):
    team.ok("ada", f"cd /k; printf -- '{NOTE}' > n.md; echo more >> n.md; echo '# I' > index.md")
    team.ok(
        "ada", "echo x > /docs/kb/a.txt; echo x > /docs/kb/free/x.md; echo x > /docs/lax/c-1.md"
    )
    assert "okf: /docs/lax/c-1.md" in team.log
    lines, _ = records(team, "lore meta /docs/kb/ok.md /docs/kb/old.md /docs/bundle/a.md")
    assert [line.get("okf", {}).get("valid") for line in lines] == [True, False, None]


def test_an_alias_keeps_its_spelling_and_writes_to_the_real_path(team):
    assert team.ok("bo", "cd /k; pwd; find /k -name ok.md") == "/k\n/k/ok.md\n"
    team.ok("bo", "echo x > /k/new/x.txt")
    assert (team.docs / "kb/new/x.txt").exists()
    rows = [line.split() for line in team.ok("bo", "lore docsets").splitlines()]
    assert ["kb", "publish", "alias", "/k", "/docs/kb"] in rows


def test_a_collection_checks_its_skills(team):
    team.put("own/good/SKILL.md", skill("good"))
    team.put("own/bad/SKILL.md", skill("other"))
    assert result(team, "status /docs/own") == ("disabled", 0)
    assert result(team, "enable /docs/own") == ("rejected", 1)
    team.ok("ada", "rm -r /docs/own/bad")
    assert result(team, "enable /docs/own", who="bo") == ("rejected", 1)
    assert result(team, "enable /docs/own") == ("enabled", 0)
    assert result(team, "enable /docs/own", who="cy") == ("enabled", 0)
    assert team.ok("ada", "ls -A /docs/own") == "good\n"
    refused = team.over_api("ada", f"printf -- '{skill('x')}' > /docs/own/y/SKILL.md")
    assert (refused.status, "the folder's name is 'y'" in refused.err) == (1, True)
    found, _ = records(team, "lore meta --filter skills /docs/own", who="bo")
    assert [each["path"] for each in found] == ["/docs/own/good/SKILL.md"]
    assert result(team, "disable /docs/own/good") == ("rejected", 1)
    assert result(team, "disable /docs/own", who="cy") == ("disabled", 0)
    team.ok("ada", "echo x > /docs/own/good/SKILL.md; rm -r /docs/own")
    assert team.over_api("ada", "skills enabel").status == 2


@pytest.mark.parametrize("folder", ["/docs/shelf", "/docs/kb/shelf"])
def test_an_imported_skill_is_linked_until_it_is_unlinked(team, forge, folder):
    team.ok("ada", f"mkdir {folder}")
    spec, pdf = f"{forge.url}/tree/main/pdf", f"{folder}/pdf"
    forge.commit({"pdf/notes/old.md": f"old, for {folder}"})
    assert result(team, f"import {spec} {folder}") == ("rejected", 1)
    assert result(team, f"enable {folder}") == ("enabled", 0)
    lines, status = records(team, f"skills import {forge.url} {folder}")
    candidates = [each["path"] for each in lines if each["type"] == "candidate"]
    assert (candidates, status) == (["bad", "csv", "pdf"], 1)
    assert result(team, f"import {forge.url}/tree/main/bad {folder}") == ("invalid", 1)
    assert result(team, f"import {spec} {folder}") == ("imported", 0)
    assert result(team, f"import {spec} {folder}") == ("conflict", 1)
    assert result(team, f"import {forge.url}/tree/v1/csv {folder}") == ("imported", 0)
    (meta,), _ = records(team, f"lore meta {pdf}/SKILL.md")
    assert (meta["metadata"], meta["remote"]["kind"]) == ({"version": "1.0"}, "tracking")
    assert not {"run.py", "link.md"} & set(os.listdir(team.home / pdf[1:]))
    for command in ("echo x >> SKILL.md", "echo x > new.md", "rm notes/old.md", "rm -r notes"):
        assert "read-only" in team.over_api("ada", f"cd {pdf}; {command}").err

    (forge.work / "pdf/notes/old.md").unlink()
    forge.commit({"pdf/new.md": folder, "csv/new.md": folder})
    asked = len(forge.requests)
    team.ok("ada", f"cat {pdf}/SKILL.md; skills status {folder}")
    assert result(team, f"update {folder}", who="bo") == ("rejected", 1)
    assert len(forge.requests) == asked
    assert result(team, f"update {folder}") == ("updated", 0)
    files = team.ok("ada", f"cd {folder}; find . -type f").split()
    assert files == ["./csv/SKILL.md", "./pdf/SKILL.md", "./pdf/new.md"]
    assert result(team, f"update {folder}") == ("current", 0)

    assert result(team, f"remove-remote {pdf}") == ("unlinked", 0)
    team.ok("ada", f"echo x >> {pdf}/SKILL.md; rm -r {folder}/csv")


def test_only_listed_private_hosts_are_contacted(forge):
    asked = len(forge.requests)
    for url in (forge.url, forge.url.replace("http:", "https:"), f"file://{forge.work}"):
        with pytest.raises(Refusal, match=r"not a public address|must be an HTTPS URL"):
            fetch_skills(Settings(), url, "", "csv")
    assert len(forge.requests) == asked


def test_a_fetch_has_limits_and_none_of_the_operators_credentials(forge, tmp_path, monkeypatch):
    (tmp_path / "gitconfig").write_text("[http]\nextraHeader = Authorization: Bearer mine\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    rules = SkillsSettings(private_hosts=("127.0.0.1",), remote_max_bytes=10)
    with pytest.raises(Refusal, match="remote_max_bytes"):
        fetch_skills(evolve(Settings(), plugins=PluginSettings(rules)), forge.url, "", "csv")
    assert "Authorization" not in forge.requests[-1]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("a/b", ("https://github.com/a/b", "", "")),
        ("a/b/c/d@feature/x", ("https://github.com/a/b", "c/d", "feature/x")),
        (
            "https://github.com/a/b/blob/v1/c/SKILL.md?plain=1",
            ("https://github.com/a/b", "c", "v1"),
        ),
        (
            "https://gitlab.test/g/sub/b/-/tree/main/c/",
            ("https://gitlab.test/g/sub/b", "c", "main"),
        ),
        ("https://bitbucket.org/a/b/src/main/c%20d", ("https://bitbucket.org/a/b", "c d", "main")),
        ("https://gitea.test/a/b/src/tag/v1/c", ("https://gitea.test/a/b", "c", "v1")),
        ("https://gitea.test/a/b.git@v2", ("https://gitea.test/a/b.git", "", "v2")),
    ],
)
def test_specs(spec, expected):
    assert parse_spec(spec) == Remote(*expected)


@pytest.mark.parametrize("spec", ["a", "git@host:a/b", "https://me:pw@host/a/b", "ssh://host/a/b"])
def test_a_wrong_spec_is_a_usage_error(spec):
    with pytest.raises(UsageError):
        parse_spec(spec)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (skill("a-1", "allowed-tools: Read\nmetadata: {v: '1'}\n").replace("\n", "\r\n"), []),
        ("---\nmetadata: {agent_skill: disable}\n---\n", []),
        ("Steps.\n", ["skill/frontmatter"]),
        ("---\nname: a--1\n---\n", ["skill/description", "skill/name"]),
        (skill("a-1", "version: 1\nmetadata: {v: 1}\n"), ["skill/key", "skill/metadata"]),
        (
            skill("a-1", f"compatibility: {'x' * 501}\nremote: x\n"),
            ["skill/compatibility", "skill/remote"],
        ),
    ],
    ids=range(6),
)
def test_the_rules_of_a_skill(text, rules):
    assert [each.rule for each in SkillFile.of(text.encode()).findings("a-1")] == rules
