import codecs
import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from openlore.base.config.consistency import check_consistent
from openlore.base.config.flags import FLAGS, ServeCommand
from openlore.base.config.loader import load_settings
from openlore.base.config.settings import Folder, Settings
from openlore.base.errors import ConfigError
from support.team import write_tree

EXAMPLE = """\
version: "1"
port: 2200
host_key: keys/host
allow_keyless: false
default_cwd: /docs/
mcp:
  enabled: no
  path: /agents
motd: |
  Bienvenue à Łódź.
  Type 'tree'.
files:
  allowed:
    - "*.md"
    - "*.txt"
  ignore: [.git]
folders:
  - {name: wiki, path: ../wiki}
hooks:
limits:
  command_time: 1m30s
  client_wait: 500ms
  tmp_size: 2MiB
  output_budget: 40KB
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(content):
    Path("openlore.yml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(warn=pytest.fail)


def from_flags(*words):
    return ServeCommand("serve", lambda settings: settings).main(words, standalone_mode=False)


def test_every_kind_of_value(tmp_path):
    settings = load(EXAMPLE)
    assert (settings.port, settings.http_port, settings.allow_keyless) == (2200, 8080, False)
    assert settings.host_key_path == tmp_path / "keys/host"
    assert settings.data_dir == tmp_path / ".openlore"
    assert settings.config_file == tmp_path / "openlore.yml"
    assert settings.default_cwd == "/docs"
    assert (settings.mcp.enabled, settings.mcp.path) == (False, "/agents")
    assert settings.motd == "Bienvenue à Łódź.\nType 'tree'.\n"
    assert (settings.files.allowed, settings.files.ignore) == (("*.md", "*.txt"), (".git",))
    assert settings.folders == (Folder("wiki", tmp_path.parent / "wiki"),)
    assert (settings.skills_dir, settings.auth_file) == (None, None)
    limits = settings.limits
    assert (limits.command_time, limits.client_wait) == (90, 0.5)
    assert (limits.tmp_size, limits.output_budget) == (2 * 1024 * 1024, 40_000)


def test_a_file_saved_on_windows_reads_the_same():
    assert load(codecs.BOM_UTF8 + EXAMPLE.replace("\n", "\r\n").encode()) == load(EXAMPLE)


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n"])
def test_an_empty_file_gives_the_defaults(text):
    assert load(text).limits == Settings().limits


def test_only_the_default_file_may_be_missing():
    assert load_settings().config_file is None
    with pytest.raises(ConfigError, match=r"cannot read config file gone\.yml: No such file"):
        load_settings(Path("gone.yml"))


def test_anchors_and_merges():
    settings = load("mcp: &door {enabled: false, path: /a}\napi: {<<: *door, path: /b}")
    assert (settings.api.enabled, settings.api.path) == (False, "/b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nport: ssh", ":2: port: expected a whole number, not 'ssh'"),
        ("http_port: 70000", ":1: http_port: expected a port from 0 to 65535, not '70000'"),
        ("port: [1]", ":1: port: expected a single value, not a list"),
        ("readonly: maybe", ":1: readonly: expected true or false, not 'maybe'"),
        ("write_conflict_policy: x", "expected hash or last_write_wins, not 'x'"),
        ("files:\n  allowed: '*.md'", ":2: files.allowed: expected a list, not '*.md'"),
        ("files:\n  allowed:\n    - *.md", "a pattern that starts with * needs quotes"),
        ("mcp: false", ":1: mcp: expected lines of 'key: value', not 'false'"),
        ("mcp:\n\tpath: /x", ":2: not valid YAML: a tab; indent with spaces"),
        ("mcp: {path: mcp}", ":1: mcp.path: expected a URL path such as /mcp, not 'mcp'"),
        ("folders:\n  - name: a", ":2: folders: path is missing"),
        ("folders: [{name: .., path: a}]", ":1: folders.name: expected a name such as wiki"),
        ("mount: docs", ":1: mount: expected an absolute path"),
        ("mount: /tmp/x", ":1: mount: expected a path outside /tmp and /dev"),
        ("host: ''", ":1: host: expected an address"),
        ("limits:\n  command_time: soon", ":2: limits.command_time: expected a duration"),
        ("limits:\n  tmp_size: 3 pints", ":2: limits.tmp_size: expected a size"),
        ("limits:\n  workers: 0", ":2: limits.workers: expected more than zero, not '0'"),
        ("port: 1\nport: 2", ":2: port is already set on line 1"),
        ("host_key: a\nhost_key_path: b", ":2: host_key_path is already set on line 1"),
        ("- a", ":1: expected lines of 'key: value', not a list"),
        ("port: 1\n---\nport: 2", ":2: not valid YAML: expected a single document"),
        ("motd: 'open", "not valid YAML"),
        ("motd: \x01", "not valid YAML"),
        ("a: " + "[" * 2000, "nested too deeply"),
        ("auth_file:", ":1: auth_file: is empty"),
        ("auth_file: ''", ":1: auth_file: expected a path"),
        ("allow_keyless: ~", ":1: allow_keyless: is empty"),
        ("database: ''", ":1: database: expected a value"),
        ("files:\n  allowed: []", ":2: files.allowed: is empty"),
        ("auth_flie: x", ":1: unknown key 'auth_flie'; did you mean 'auth_file'?"),
        ("Auth-File: x", "did you mean 'auth_file'?"),
        ("files:\n  alowed: [a]", ":2: unknown key 'files.alowed'; did you mean 'allowed'?"),
        ("hooks: {pre_read: [{cmd: x, timeot: 1}]}", "did you mean 'timeout'?"),
        ("denied: [a]", "did you mean 'denied' under files:?"),
        ("mcp.require_auth: true", "did you mean 'require_auth' under mcp:?"),
        ("files: {readonly: true}", "did you mean 'readonly' at the top level?"),
        ("zzz:", ":1: unknown key 'zzz'; remove it"),
        ("config_file: x", "unknown key 'config_file'"),
        ("files: {builtin: false}", "unknown key 'files.builtin'"),
        ("files: {denied: ['../hr']}", "files.denied: expected a path inside the served folder"),
        ("files: {denied: ['.pdf']}", "expected *.pdf"),
        ("files: {ignore: ['hr\\*']}", "expected a path with / between its names"),
        ("files: {ignore: ['*.{md,txt}']}", "expected one pattern per item"),
        ("files: {ignore: ['*.md, *.txt']}", "expected one pattern per item"),
        ("files: {ignore: ['!keep']}", "files.include brings a path back"),
        ("files: {ignore: ['']}", "expected a pattern"),
        ("files: {allowed: ['guides/*.md']}", "expected a pattern for names"),
        ("files: {allowed: [md]}", "expected *.md"),
        ("tokens: {issuer: 'https://a.test/x'}", "expected a URL with no path"),
    ],
    ids=lambda value: repr(value)[:30],
)
@pytest.mark.usefixtures("usual_recursion_limit")
def test_a_wrong_value_stops_with_file_line_and_cause(text, message):
    with pytest.raises(ConfigError) as caught:
        load(text)
    assert "openlore.yml" in str(caught.value)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_flags_override_the_file_key_by_key(tmp_path):
    load(EXAMPLE)
    settings = from_flags("site", "-p", "0", "--allowed", "*.rst, *.md", "--mcp-path=/x")
    assert (settings.docs, settings.port) == (tmp_path / "site", 0)
    assert (settings.files.allowed, settings.files.ignore) == (("*.rst", "*.md"), (".git",))
    assert (settings.mcp.enabled, settings.mcp.path) == (False, "/x")


@pytest.mark.parametrize(
    ("words", "readonly"),
    [("--readonly=false a", False), ("--readonly false a", False), ("--readonly a", True)],
)
def test_a_switch_does_not_swallow_the_folder(words, readonly):
    load(f"readonly: {not readonly}")
    settings = from_flags(*words.split())
    assert (settings.readonly, settings.docs.name) == (readonly, "a")


def test_a_wrong_flag_is_named():
    with pytest.raises(ConfigError, match=r"^--port: expected a whole number, not 'x'$"):
        from_flags("--port", "x")
    with pytest.raises(ConfigError, match="named twice"):
        from_flags("a", "--docs", "b")


@pytest.mark.parametrize("flag", FLAGS, ids=lambda flag: flag.name)
def test_every_flag_sets_something(flag):
    texts = {"PORT": ("7", "8"), "[true|false]": ("true", "false"), "ADDRESS": ("::1", "::")}
    texts |= dict.fromkeys(("PATTERNS", "EXTENSIONS"), ("x", "y"))
    one, other = texts.get(flag.value, ("/x", "/y"))
    assert from_flags(f"{flag.name}={one}") != from_flags(f"{flag.name}={other}")


def test_a_variable_overrides_the_file(monkeypatch):
    monkeypatch.setenv("VIEWER_PUBLIC_ORIGIN", "")
    assert load("public_url: https://a.example").public_url == "https://a.example"
    monkeypatch.setenv("VIEWER_PUBLIC_ORIGIN", "https://b.example")
    assert load("public_url: https://a.example").public_url == "https://b.example"
    monkeypatch.setenv("VIEWER_PUBLIC_ORIGIN", "b.example")
    with pytest.raises(ConfigError, match=r"^VIEWER_PUBLIC_ORIGIN: expected a URL"):
        load("")


def test_a_file_in_windows_1252_reads_the_same():
    motd = "Le café coûte très cher à côté"
    assert load(f"motd: {motd}".encode("cp1252")).motd == motd


def test_a_flag_adds_to_what_the_file_hides():
    load("files: {ignore: [hr], also: [.GO]}")
    files = from_flags("--ignore", "a,b", "--ignore=c", "--also", "py, *.ts").files
    assert (files.ignore, files.also) == (("hr", "a", "b", "c"), ("go", "py", "ts"))


@pytest.mark.parametrize("flag", ["--auth=", "--allowed=", "--database=", "--ignore=*.{a,b}"])
def test_an_empty_or_dead_flag_stops(flag):
    with pytest.raises(ConfigError, match=flag.partition("=")[0]):
        from_flags(flag)


def test_files_beside_the_server_are_used(tmp_path):
    write_tree(tmp_path, {"openlore.yaml": "port: 7", "lore.json": "{}"})
    settings = from_flags("docs")
    assert (settings.port, settings.auth_file) == (7, tmp_path / "lore.json")
    assert from_flags("--auth", "other.json").auth_file == tmp_path / "other.json"


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["openlore.yml", "openlore.yaml"], "choose one with --config"),
        (["OpenLore.YML"], "rename it to openlore.yml"),
        ([".openlore.yml"], "rename it to openlore.yml"),
        (["openlore.yml.txt"], "rename it to openlore.yml"),
        (["Lore.json"], "rename it to lore.json"),
    ],
)
def test_a_misnamed_or_second_file_stops(tmp_path, names, message):
    write_tree(tmp_path, dict.fromkeys(names, "{}"))
    with pytest.raises(ConfigError, match=message):
        load_settings()


def test_paths_start_at_the_file(tmp_path):
    config = "docs: .\ndata_dir: state\nfolders: [{name: w, path: ../wiki}]\nsearch: {model: ./m}"
    write_tree(tmp_path, {"site/openlore.yml": config, "site/lore.json": "{}"})
    settings, site = from_flags("-c", "site/openlore.yml", "--motd-file", "m"), tmp_path / "site"
    assert (settings.docs, settings.data_dir) == (site, site / "state")
    assert (settings.folders[0].path, settings.search.model) == (tmp_path / "wiki", f"{site}/m")
    assert (settings.auth_file, settings.motd_file) == (site / "lore.json", tmp_path / "m")


def test_a_path_that_exists_only_from_the_working_directory_stops(tmp_path):
    write_tree(tmp_path, {"site/openlore.yml": "\ndata_dir: state", "state/openlore.db": ""})
    with pytest.raises(ConfigError, match=r"yml:2: data_dir: state exists only .* \.\./state$"):
        from_flags("-c", "site/openlore.yml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("readonly: false\nhost: 0.0.0.0", "would let anyone write.*--anonymous-writes"),
        ("readonly: false\npublic_url: https://a.test", "public_url would let anyone write"),
        ("readonly: false\nproxy: {trusted: [10.0.0.1]}", "would let anyone write"),
        ("mcp: {require_auth: true}", "would admit nobody.*--auth"),
        ("anonymous_writes: true", "needs readonly: false"),
        ("oidc_issuers: [{issuer_url: 'https://ci.test'}]", "needs a lore.json"),
        ("readonly: false", None),
        ("readonly: false\nhost: 0.0.0.0\nanonymous_writes: true", None),
        ("readonly: false\nhost: 0.0.0.0\nauth_file: p.json", None),
        ("readonly: false\nhost: 0.0.0.0\nallow_keyless: no\nworkspaces: {enabled: yes}", None),
    ],
)
def test_settings_that_would_not_hold_together_stop(text, message):
    with pytest.raises(ConfigError, match=message) if message else nullcontext():
        check_consistent(load(text))


def test_go_openlore_keys(tmp_path):
    settings = load(
        "writable_dir: site\ntokens: {issuer: 'https://kb.test/', access_ttl: 15m}\n"
        "inbox: {max_upload_size: 2MB, allowed_types: [{extensions: [.TXT], mime: text/plain}]}"
    )
    assert (settings.docs, settings.mount) == (tmp_path / "site", "/")
    assert (settings.public_url, settings.tokens.access_ttl) == ("https://kb.test", 900)
    assert settings.inbox.max_upload_size == 2 * 1024 * 1024
    assert settings.inbox.allowed_types[0].extensions == (".txt",)
    assert from_flags("other").docs == tmp_path / "other"


@pytest.mark.parametrize(
    ("paths", "has_roles", "mount"),
    [
        (["/team"], True, "/"),
        (["/team"], False, "/docs"),
        (["/"], True, "/docs"),
        (["/team", "/docs/team"], True, "/docs"),
    ],
)
def test_a_policy_with_roles_may_name_paths_from_the_folder(tmp_path, paths, has_roles, mount):
    policy = {"docsets": {"a": {"paths": paths}}} | ({"roles": {}} if has_roles else {})
    write_tree(tmp_path, {"site/team/a.md": "", "lore.json": json.dumps(policy)})
    assert from_flags("site").mount == mount


def test_a_bundled_server_without_a_policy_does_not_pass_one_over(tmp_path, monkeypatch):
    write_tree(tmp_path, {"unpacked/payload/openlore.yml": "", "lore.json": "{}"})
    monkeypatch.setattr("sys._MEIPASS", str(tmp_path / "unpacked"), raising=False)
    with pytest.raises(ConfigError, match="name it with --auth"):
        from_flags()
    assert from_flags("--auth", "lore.json").auth_file == tmp_path / "lore.json"
