import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def test_the_public_surface_is_the_pinned_one():
    """Whatever a release has offered must stay. After an addition, renew surface.txt."""
    listed = subprocess.check_output([sys.executable, HERE / "listing.py"], text=True)
    assert listed.splitlines() == (HERE / "surface.txt").read_text().splitlines()
