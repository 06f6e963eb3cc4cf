""".docs-ssh.toml, and the guidance that is written into a repository."""

import tomllib

import pytest

from support.workspace import run_cli

CONFIG = 'host = "near"\nviewer_origin = "http://localhost:3000"\nproject = "wiki"\n'


@pytest.fixture
def toml(laptop):
    return laptop.repository / ".docs-ssh.toml"


def test_config_init_writes_what_the_session_knows(place, laptop, toml):
    names = {"host": "docs-ssh", "server": "docs-ssh", "viewerOrigin": place.url}
    first = laptop.json("config", "init")
    assert first == {"path": str(toml), **names, "project": "default", "loginRequired": True}
    assert "--force" in laptop.cli("config", "init").err
    toml.unlink()
    laptop.json(
        "token", "login", "--token", place.admin("token create --project docs-ssh")["token"]
    )
    assert laptop.json("config", "init")["projects"] == [{"slug": "docs-ssh", "current": True}]
    written = tomllib.loads(toml.read_text())
    assert written == {"host": "docs-ssh", "viewer_origin": place.url, "project": "docs-ssh"}


@pytest.mark.parametrize(
    "text", [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n"), CONFIG.replace("host =", "server =")]
)
def test_the_nearest_file_counts_and_flags_win(laptop, toml, text):
    toml.write_bytes(text.encode())
    (inner := laptop.repository / "a/b").mkdir(parents=True)

    def flags(*words):
        said = run_cli(inner, "setup", *words, env=laptop.env)
        assert said.err == ""
        return said.out.partition("config init ")[2].partition("\n")[0]

    assert flags() == "--host near --project wiki --viewer-origin http://localhost:3000"
    assert flags("--server", "label", "--project", "p") == (
        "--host label --project p --viewer-origin http://localhost:3000"
    )


def test_another_machine_does_not_inherit_the_file_s_origin(laptop, toml):
    toml.write_text(CONFIG)
    laptop.ssh_config.write_text("Host far\n  HostName far.invalid\n")
    for host in ("far", "far.invalid"):
        assert "localhost:3000" not in laptop.cli("setup", "--host", host).out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('host = "-oProxyCommand=x"', "host: expected"),
        ('host = "../up"', "host: expected"),
        ('project = "../up"', "project: expected"),
        ('projekt = "wiki"', "'projekt' is not one of"),
        ("project = 7", "project: expected"),
        ('viewer_origin = "file:///a"', "viewer_origin: expected"),
        ("\nhost = near", "line 2"),
    ],
)
def test_a_bad_file_is_named(laptop, toml, text, cause):
    toml.write_text(text)
    said = laptop.cli("status")
    assert (said.status, str(toml) in said.err, cause in said.err) == (1, True, True)
    assert laptop.cli("config", "init", "--force").status == 0


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_guidance_is_appended_once_and_renewed_in_place(laptop, newline):
    notes, link = laptop.repository / "CLAUDE.md", laptop.repository / "AGENTS.md"
    notes.write_bytes(b"# Mine" + newline)
    link.symlink_to(notes.name)
    assert "--append" in laptop.cli("agents", "--output", "AGENTS.md").err
    words = ("agents", "--output", "AGENTS.md", "--append")
    assert [laptop.json(*words)["changed"] for _ in range(2)] == [True, False]
    notes.write_bytes(notes.read_bytes() + b"Later" + newline)
    laptop.json(*words, "--project", "wiki")
    lines = notes.read_bytes().split(newline)
    assert (lines[0], lines[-2], lines.count(b"## Workspace")) == (b"# Mine", b"Later", 1)
    assert b"/projects/wiki/issues" in notes.read_bytes()
    assert link.is_symlink()


def test_an_existing_claude_md_is_made_to_import_the_guidance(laptop):
    (laptop.repository / "CLAUDE.md").write_text("# Mine\n")
    assert [laptop.json("agents", "--append")["changed"] for _ in range(2)] == [True, False]
    assert (laptop.repository / "CLAUDE.md").read_text().splitlines().count("@AGENTS.md") == 1
    assert "skill --output .claude/skills/openlore/SKILL.md" in laptop.cli("setup").out


def test_a_skill_file_starts_with_its_front_matter(laptop):
    words = ("skill", "--output", ".agents/skills/openlore/SKILL.md")
    assert [laptop.json(*words)["changed"] for _ in range(2)] == [True, False]
    assert (laptop.repository / words[-1]).read_text().startswith("---\nname: openlore\n")


def test_the_examples_of_the_skill_run(place, laptop):
    scopes = "project:write,ssh-session:create"
    token = place.admin(f"token create --project default --scopes {scopes}")["token"]
    ssh = laptop.json("token", "login", "--token", token)["sshCommand"]
    reading, writing = laptop.cli("skill", "--project", "default").out.split("```")[1::2]
    # The searches must find something: an issue that is open again, and the sample's words.
    issue = "/projects/default/issues/0002.md"
    assert laptop.shell(f"echo words or a question | {ssh} write {issue}").status == 0
    lines = [*writing.splitlines()[1:], writing.splitlines()[1], *reading.splitlines()[1:]]
    for line in lines:
        said = laptop.shell(line.replace("<ssh-command>", ssh))
        assert said.status == 0, (line, said)
