"""Outside programs that some tests drive."""

import os
import shutil

import pytest


def missing(reason):
    """Skip on a user's machine; in CI everything must be there."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(name):
    """The path of the program `name`."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")
    return path or missing(f"{name} is not installed")
