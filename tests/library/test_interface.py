import subprocess
import sys
import threading

import pytest

import openlore
from support.commands import DOCS


def test_every_public_name_exists_and_none_is_imported_early():
    assert all(hasattr(openlore, name) for name in openlore.__all__)
    assert not hasattr(openlore, "Missing")
    script = "import openlore, sys; print(*sorted(m for m in sys.modules if 'openlore' in m))"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert loaded.split() == ["openlore", "openlore.base", "openlore.base.version"]


def test_a_shell_keeps_its_state_and_never_writes_the_folder(tmp_path):
    (tmp_path / "sub").mkdir()
    shell = openlore.Shell(tmp_path, mount="/")
    assert shell.run("cd sub; x=1; cat > /tmp/in; exit 4", stdin="é\n").exit_code == 4
    assert shell.run("echo $x $PWD; cat /tmp/in") == openlore.Result("1 /sub\né\n", "", 0)
    assert shell.run("echo x > a.md").exit_code == 1
    assert "limits.nesting" in shell.run("f() { f; }; f").stderr
    assert list((tmp_path / "sub").iterdir()) == []


def test_a_shell_takes_commands_and_sources():
    @openlore.command("refuse", "Fail.")
    def refuse(context):
        raise openlore.Failure("no", 5)

    notes = {"a/b.md": "one\n"}
    shell = openlore.Shell(commands=[refuse], sources={"/notes": openlore.Files(notes)})
    notes["c.md"] = b"two\n"
    assert shell.run("grep -r o /notes").stdout == "/notes/a/b.md:one\n/notes/c.md:two\n"
    assert shell.run("refuse") == openlore.Result("", "refuse: no\n", 5)


def test_one_pattern_is_not_read_letter_by_letter():
    assert openlore.Shell(DOCS, allowed="*.csv").run("ls data").stdout == "plans.csv\nregions.csv\n"


def test_bad_arguments_name_their_cause(tmp_path):
    lock = threading.Lock()
    locked = openlore.command("locked", "")(lambda context: lock.release())
    with pytest.raises(openlore.ConfigError, match="no such folder"):
        openlore.Shell(tmp_path / "gone")
    with pytest.raises(openlore.ConfigError, match="nothing to serve"):
        openlore.McpServer()
    with pytest.raises(openlore.ConfigError, match="port: expected a port"):
        openlore.Server(DOCS, port=70000)
    with pytest.raises(openlore.ConfigError, match="sources: expected an absolute path"):
        openlore.Server(DOCS, sources={"notes": openlore.Files({})})
    with pytest.raises(openlore.ConfigError, match="locked cannot go to a worker"):
        openlore.Server(DOCS, commands=[locked])
    with pytest.raises(TypeError, match="alowed"):
        openlore.Server(DOCS, alowed=["*.md"])
