"""Copying the docs of one release of a PyPI or npm package. Nothing from a package is ever run."""
