"""Imports the modules that use numpy, which is slow to import, only when they are needed."""

import os
from importlib import import_module


def load(*modules: str) -> None:
    """Import these modules of `openlore.search`."""
    # numpy would otherwise start a thread for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for module in modules:
        import_module(f"openlore.search.{module}")
