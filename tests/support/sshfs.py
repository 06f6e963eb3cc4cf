"""A daemon's tree, mounted with the real sshfs."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from support.daemon import wait_until
from support.programs import require


@contextmanager
def mounted(daemon, folder, **login):
    """Mount / at `folder`; `login` is as for `Daemon.client_options`."""
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("this machine has no FUSE")
    ssh = " ".join([require("ssh"), *daemon.client_options(**login)])
    command = [require("sshfs"), "-f", f"-ossh_command={ssh}", "127.0.0.1:/", folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as sshfs:
        try:
            wait_until(lambda: folder.is_mount() or sshfs.poll() is not None)
            if sshfs.poll() is not None and b"not permitted" in (refusal := sshfs.stderr.read()):
                pytest.skip(f"this machine does not allow mounts: {refusal}")
            yield folder
        finally:
            sshfs.terminate()
