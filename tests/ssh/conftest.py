import os
import random
import subprocess

import pytest

from support.daemon import Daemon
from support.programs import missing, require


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    docs = root / "docs"
    (docs / "guides" / "deep").mkdir(parents=True)
    (docs / "a.md").write_text("kiwi\n")
    (docs / "empty.md").touch()
    (docs / "guides" / "install.md").write_text("mind the rate limit\n")
    (docs / "guides" / "intro.md").write_text("hello\n")
    (docs / "guides" / "Team Notes.md").write_text("spaces\n")
    (docs / "guides" / "deep" / "Łódź.md").write_text("zażółć\n")
    (docs / "guides" / "alias.md").symlink_to("../a.md")
    (docs / "big.txt").write_bytes(random.Random(1).randbytes(5_000_000))
    (docs / "script.sh").write_text("filtered\n")
    (docs / "shortcut").symlink_to(docs / "guides")
    (root / "outside.md").write_text("outside\n")
    (docs / "escape.md").symlink_to(root / "outside.md")
    return docs


@pytest.fixture(scope="session")
def daemon(tmp_path_factory, served):
    """A server with no configuration. Whatever the tests do, it must not log a traceback."""
    with Daemon(tmp_path_factory.mktemp("daemon"), served) as running:
        yield running
    assert "Traceback" not in running.log


@pytest.fixture(params=["system", "openssh10"])
def client(request):
    """The path of an ssh program: the system's, and one of version 10.1 or later."""
    if request.param == "system":
        return require("ssh")
    path = os.environ.get("OPENLORE_TEST_SSH10") or missing("OPENLORE_TEST_SSH10 is not set")
    assert b"OpenSSH_1" in subprocess.run([path, "-V"], capture_output=True).stderr
    return path
