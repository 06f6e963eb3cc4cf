"""What a served folder shows by default."""

import os
import subprocess
import tempfile
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openlore.base.config.file_rules import FileRules
from openlore.vfs.census import take_census
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.gitignore import current_rules
from openlore.vfs.spec import FolderMount
from openlore.vfs.view import View
from support.programs import require
from support.team import write_tree

PROSE = "Passwords\n=========\n\nThis page says how the framework stores passwords.\n"


def git(folder, *words):
    command = [require("git"), "-C", folder, *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def mount(root, **rules):
    """As a worker gets it."""
    found = FolderMount("/docs", str(root), current_rules(FileRules(**rules), str(root)))
    return FolderMount.from_json(found.to_json())


def served(root, **rules):
    nodes = View([mount(root, **rules).open()]).lookup("/docs").walk()
    files = (node for node in nodes if node.kind.value == "f" and not node.original)
    return {file.path.removeprefix("/docs/") for file in files}


def touch(root, *names):
    write_tree(root, dict.fromkeys(names, "x: 1"))


HIDDEN = [
    *(".aws/sso/cache/t.json", "a/.claude/settings.local.json", ".mcp.json", "a/.notes.md"),
    *("credentials.json", "secrets.yml", "service-account.json", "prod.Secrets.YAML"),
    *("client_secret_12.apps.json", "serviceAccountKey.json", "aws-credentials.csv", "token.json"),
    *("gcp-key.json", "api_keys.toml", "keys-2024.json", "passwords.xlsx", "mysecrets.json"),
    *("rootkey.accessKeys.csv", "key.prod.json", "kubeconfig.yaml", "secrets/db.json"),
    *("api-key.txt", "credentials.txt", "x-firebase-adminsdk-1.json", "secrets.js"),
    *("other/state/audit/audit.jsonl", "other/state/docsets/home/n.md", "other/lore.json"),
    *("other/openlore.yml", "other/config/passkeys.json", "a/Node_Modules/x/README.md"),
]
SHOWN = [
    *("secrets.md", "managing-credentials.rst", "secrets.html", "secrets/README.md", "keys.png"),
    *("design-tokens.json", "key-features.yaml", "token-usage.csv", "secretary.csv", "keywords.js"),
    *("monkey.json", "a.docx", "a.pptx", "a.xlsx", "a.ipynb", "a.pdf", "other/README.md"),
]


def test_only_documents_are_served(tmp_path):
    touch(tmp_path, *HIDDEN, *SHOWN, "other/state/openlore.db")
    write_tree(tmp_path, {"passwords.txt": PROSE})
    assert served(tmp_path) == {*SHOWN, "passwords.txt"}
    view = View([mount(tmp_path).open()])
    assert [name for name in HIDDEN if view.exists(f"/docs/{name}")] == []


def test_other_settings_leave_the_built_in_filters_on(tmp_path):
    touch(tmp_path, *HIDDEN, "other/state/last-start.json", "id_rsa", "tls.key", "prod.env")
    touch(tmp_path, "private/a.md", "Makefile")
    assert served(tmp_path, allowed=("*",), ignore=("private",)) == {"Makefile"}


def test_also_adds_types(tmp_path):
    touch(tmp_path, "a.md", "a.PY", "a.ts", "a.go", "token.py", "secrets.py")
    assert served(tmp_path, also=("py", "ts")) == {"a.md", "a.PY", "a.ts", "token.py"}


def test_homes_and_projects_are_not_filtered(tmp_path):
    touch(tmp_path, ".claude/x", "secrets.json")
    source = FolderSource(str(tmp_path), UNFILTERED)
    assert set(source.list("")) == {".claude", "secrets.json"}
    assert source.write_refusal("CLAUDE.md") is None


@pytest.mark.parametrize(
    ("include", "expected"),
    [
        (".github", {".github/a.md", ".github/deep/b.md"}),
        ("./.github/**", {".github/a.md", ".github/deep/b.md"}),
        (".github/deep/b.md", {".github/deep/b.md"}),
        (".github/*.md", {".github/a.md"}),
        ("/private/", {"private/n.md", "private/sub/m.md"}),
        ("private/*", {"private/n.md", "private/sub/m.md"}),
        ("private/sub", {"private/sub/m.md"}),
        ("private/secrets.json", {"private/secrets.json"}),
        ("**/Makefile", {"tools/Makefile"}),
    ],
)
@pytest.mark.parametrize("line", ["private", "/private/*", "private/**"])
def test_include_brings_back_what_it_names_and_no_more(tmp_path, include, expected, line):
    touch(tmp_path, ".github/a.md", ".github/deep/b.md", ".github/.env.json", ".other/a.md")
    touch(tmp_path, "private/n.md", "private/sub/m.md", "private/secrets.json", "private/.x.md")
    write_tree(tmp_path, {".gitignore": line, "tools/Makefile": ""})
    assert served(tmp_path, include=(include,)) == expected
    assert served(tmp_path, include=(include,), ignore=(".github", "private", "tools")) == set()


NAMES = ["a", "b", "a.md", "b1.md", "a b.md"]
TREE = ["a.md", "a b.md", "a/a.md", "a/b1.md", "a/a/a.md", "a/b/a.md", "a/b/a/b1.md", "b/a/a.md"]
GLOBS = st.lists(
    st.sampled_from([*NAMES, "*", "**", "*.md", "?", "a*", "[ab]", "b[[:digit:]].md", "[!a]*"]),
    min_size=1,
    max_size=3,
).map("/".join)
LINES = st.tuples(
    st.sampled_from(["", "", "!", "#"]),
    st.sampled_from(["", "/"]),
    GLOBS,
    st.sampled_from(["", "", "/", " ", "\r"]),
).map("".join)


@settings(max_examples=100)
@given(st.lists(LINES, max_size=4), st.lists(LINES, max_size=2), st.lists(LINES, max_size=1))
def test_the_same_files_are_ignored_as_by_git(top, inner, exclude):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        git(root, "init", "-q", "--template=")
        touch(root, *TREE)
        files = {".gitignore": top, "a/.gitignore": inner, ".git/info/exclude": exclude}
        write_tree(root, {path: "\n".join(lines) + "\n" for path, lines in files.items()})
        kept = set(git(root, "ls-files", "-zo", "--exclude-standard").split("\0")) & set(TREE)
        assert served(root) == kept
        # A folder that the operator names is served even if git ignores all in it.
        inside = {path[2:] for path in kept if path.startswith("a/")}
        assert served(root / "a") == inside or not inside


@pytest.mark.parametrize(
    "files",
    [
        {".gitignore": "site\n*.html"},
        {".gitignore": "out/"},
        {".gitignore": "out/site/*\n!.gitkeep"},
        {".gitignore": "out/**"},
        {"out/site/.gitignore": "*\n!.gitignore"},
    ],
    ids=str,
)
def test_a_named_folder_is_served_though_git_ignores_it(tmp_path, files):
    git(tmp_path, "init", "-q")
    write_tree(tmp_path, files | {"out/site/a.html": "", "out/site/b/c.html": ""})
    assert served(tmp_path) == set()
    assert served(tmp_path / "out/site") == {"a.html", "b/c.html"}


def test_a_named_folder_under_a_dot_folder_is_served(tmp_path):
    touch(tmp_path, ".local/.docs/a.md")
    assert served(tmp_path / ".local/.docs") == {"a.md"}


def test_a_tracked_file_is_not_ignored(tmp_path):
    git(tmp_path, "init", "-q")
    write_tree(tmp_path, {".gitignore": "build/", "d/build/guide.md": "", "d/build/local.md": ""})
    git(tmp_path, "add", "-f", "d/build/guide.md")
    assert served(tmp_path / "d") == {"build/guide.md"}
    git(tmp_path, "rm", "-q", "--cached", "d/build/guide.md")
    assert served(tmp_path / "d") == set()


def test_the_users_own_ignore_file_counts(tmp_path):
    write_tree(tmp_path, {"mine": "*.local.md", "r/a.md": "", "r/a.local.md": ""})
    git(tmp_path / "r", "init", "-q")
    git(tmp_path / "r", "config", "core.excludesFile", tmp_path / "mine")
    assert served(tmp_path / "r") == {"a.md"}


@pytest.mark.parametrize("path", [".gitignore", "docs/.gitignore", ".git/info/exclude"])
def test_an_edited_ignore_file_holds_at_once(tmp_path, path):
    git(tmp_path, "init", "-q")
    touch(tmp_path, "docs/a.md", "docs/b.md")
    for text, expected in (("", {"a.md", "b.md"}), ("b.md", {"a.md"}), ("a.m?\n", {"b.md"})):
        write_tree(tmp_path, {path: text})
        assert served(tmp_path / "docs") == expected


def test_a_watcher_learns_what_a_change_affects(tmp_path):
    touch(tmp_path, "a/b.md")
    source = FolderSource(str(tmp_path), FileRules())
    assert [source.affected_by(path, False) for path in ("a/b.md", "a/b.o")] == ["a/b.md", None]
    write_tree(tmp_path, {"a/.gitignore": "b.md"})
    assert source.affected_by("a/.gitignore", False) == "a"
    assert source.list("a") == {}


def test_an_ignore_file_that_is_a_pipe_does_not_hang(tmp_path):
    os.mkfifo(tmp_path / ".gitignore")
    touch(tmp_path, "a.md")
    assert served(tmp_path) == {"a.md"}


def test_configuration_cannot_be_written_unless_it_is_named(tmp_path):
    touch(tmp_path, "guide/agents.md", "CLAUDE.md")
    source = FolderSource(str(tmp_path), FileRules(include=("AGENTS.md", "a/*")))
    refused = ["openlore.yml", "a/OpenLore.YAML", "lore.json", "CLAUDE.md", "a/agents.md"]
    assert all(
        map(source.write_refusal, [*refused, "a/GEMINI.md", "opencode.json", "openlore.toml"])
    )
    assert not any(map(source.write_refusal, ["guide/agents.md", "AGENTS.md", "claude-tips.md"]))


def test_a_name_is_found_in_its_other_unicode_form(tmp_path):
    stored = unicodedata.normalize("NFD", "café")
    touch(tmp_path, f"{stored}.md", f"{stored}.py", f"{stored}-old.md")
    source = FolderSource(str(tmp_path), FileRules(ignore=("café-*",)))
    found = [source.stored_name(name) for name in ("café.md", "café.py", "café-old.md")]
    assert found == [f"{stored}.md", None, None]


def test_the_summary_names_what_is_left_out(tmp_path):
    touch(tmp_path, "a.md", "a.py", "b.py", "c.ts", "private/a.md", "secrets.yml", ".aws/a.json")
    write_tree(tmp_path, {".gitignore": "private"})
    census = take_census([mount(tmp_path)])
    assert (census.served, census.left_out, census.complete) == (1, 7, True)
    assert census.summary() == (
        "Left out: dot-files (.aws/, .gitignore), ignored by git (private/), credentials "
        "(secrets.yml), other types (2 .py, 1 .ts). "
        "--include PATH serves a path; --also py,ts adds types"
    )
    assert take_census([mount(tmp_path / "private")]).summary() is None


def test_a_page_in_a_txt_file_is_told_from_a_list_of_values(tmp_path):
    pages = {
        "secrets/index.rst.txt": "Secrets\n",
        "keys.MD.txt": "# Keys\n",
        "secrets/index.txt": "Secrets\r\n=======\r\n\r\n.. toctree::\r\n\r\n   store\r\n",
        "zh/keys.txt": "本页说明如何定期更换密钥以及如何保存它们。\n" * 300,
    }
    values = {
        "secrets/db.txt": "Database\n========\nhost db1\npassword hunter2\n",
        "zh/passwords.txt": "生产环境数据库管理员的密码: hunter2\n",
        "passwords.txt": "The password of the main database: hunter2\n",
        "secrets.json.txt": '{"a": "b"}',
    }
    write_tree(tmp_path, pages | values)
    assert served(tmp_path) == set(pages)
