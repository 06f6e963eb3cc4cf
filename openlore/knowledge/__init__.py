"""Layered team knowledge: shared levels in git, an individual level in SQLite.

`hook recall` runs before every prompt, so what it imports (`config`, `store`, `scope`, `search`
and what they need) stays with the light parts of the standard library: named tuples rather than
attrs, `os.path` rather than pathlib.
"""
