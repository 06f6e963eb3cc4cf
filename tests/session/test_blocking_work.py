"""The server goes on answering while work that one caller needs is stuck."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from support.daemon import Daemon, wait_until
from support.http import fetch
from support.programs import require
from support.team import write_tree

# The real git, which first waits for as long as the file `hold` exists.
HELD_GIT = """#!/bin/sh
while [ -e {home}/hold ]; do touch {home}/held; sleep 0.02; done
exec {git} "$@"
"""


def test_git_is_asked_off_the_reactor_and_its_answer_is_awaited(tmp_path):
    docs, git = tmp_path / "docs", require("git")
    write_tree(docs, {"a.md": "a", "kept.md": "tracked", "draft.md": "draft"})
    subprocess.run([git, "init", "-q", docs], check=True)
    subprocess.run([git, "-C", docs, "add", "kept.md"], check=True)
    write_tree(tmp_path / "bin", {"git": HELD_GIT.format(home=tmp_path, git=git)})
    (tmp_path / "bin/git").chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    with Daemon(tmp_path, docs, env=environment) as daemon, ThreadPoolExecutor() as threads:
        assert daemon.ssh("ls").stdout == b"a.md\ndraft.md\nkept.md\n"
        (tmp_path / "hold").touch()
        (docs / ".git/info/exclude").write_text("draft.md\nkept.md\n")
        listing = threads.submit(daemon.ssh, "ls")
        wait_until((tmp_path / "held").exists)
        assert fetch(daemon, "/healthz").status == 200
        assert not listing.done()
        (tmp_path / "hold").unlink()
        assert listing.result().stdout == b"a.md\nkept.md\n"


def test_the_policy_is_read_off_the_reactor_and_its_revocation_is_awaited(tmp_path):
    write_tree(tmp_path / "docs", {"a.md": "a"})
    policy = '{"docsets": {"all": {"paths": ["/docs"]}}, "default": {%s}}'
    (tmp_path / "lore.json").write_text(policy % '"all": "ro"')
    with Daemon(tmp_path, tmp_path / "docs") as daemon, ThreadPoolExecutor() as threads:
        assert daemon.ssh("cat /docs/a.md").stdout == b"a"
        os.mkfifo(tmp_path / "slow")
        (tmp_path / "slow").replace(tmp_path / "lore.json")
        reading = threads.submit(daemon.ssh, "cat /docs/a.md")
        # Opening a FIFO returns once the server has begun to read it.
        with open(tmp_path / "lore.json", "w") as fifo:
            assert fetch(daemon, "/healthz").status == 200
            assert not reading.done()
            (tmp_path / "new").write_text(policy % "")
            (tmp_path / "new").replace(tmp_path / "lore.json")
            fifo.write(policy % "")
        assert (reading.result().stdout, reading.result().returncode) == (b"", 1)
