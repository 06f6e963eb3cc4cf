import subprocess
import sys

import pytest

PROBE = """
import sys
from openlore.session.worker.confine import restrict_files
served, other = sys.argv[1:]
if not restrict_files([served]):
    sys.exit(77)
for path, mode in ((served + "/a", "r"), (served + "/a", "w"), (other, "r")):
    try:
        open(path, mode).close()
        print("allowed")
    except PermissionError:
        print("denied")
"""


def test_a_confined_worker_can_only_read_what_is_served(tmp_path):
    (tmp_path / "served").mkdir()
    for name in ("served/a", "other"):
        (tmp_path / name).touch()
    command = [sys.executable, "-c", PROBE, tmp_path / "served", tmp_path / "other"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("this kernel has no Landlock")
    assert done.stdout.split() == ["allowed", "denied", "denied"], done.stderr
