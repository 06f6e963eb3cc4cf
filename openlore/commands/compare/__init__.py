"""Comparing and patching files."""
