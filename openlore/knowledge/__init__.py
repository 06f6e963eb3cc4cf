"""Layered team knowledge: shared levels in git, and an individual level in SQLite.

`lore hook recall` runs before every prompt. The modules that it imports (`config`, `store`,
`scope`, `search` and so on) therefore use named tuples and `os.path`, not attrs and pathlib.
"""
