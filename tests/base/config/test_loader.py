import codecs
from pathlib import Path

import pytest

from openlore.base.config.flags import FLAGS, ServeCommand
from openlore.base.config.loader import load_settings
from openlore.base.config.settings import Folder, Settings
from openlore.base.errors import ConfigError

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
skills_dir:
auth_file: ""
limits:
  command_time: 1m30s
  client_wait: 500ms
  tmp_size: 2MiB
  output_budget: 40KB
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(content, warnings=None):
    Path("openlore.yml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(warn=pytest.fail if warnings is None else warnings.append)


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


def test_an_unknown_key_warns_with_the_nearest():
    warnings = []
    assert load("port: 1\nfiles:\n  alowed: [a]\nzzz: 1\nconfig_file: x", warnings).port == 1
    assert warnings[:2] == [
        "openlore.yml:3: unknown key 'files.alowed' is ignored; did you mean 'allowed'?",
        "openlore.yml:4: unknown key 'zzz' is ignored",
    ]
    assert "unknown key 'config_file'" in warnings[2]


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
        (b"motd: caf\xe9", "it is not UTF-8 text"),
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
