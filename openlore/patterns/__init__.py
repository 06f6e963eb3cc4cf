"""Regular expressions in each dialect that the commands accept, and shell globs."""

from openlore.patterns.dialects import Dialect
from openlore.patterns.engines import Match
from openlore.patterns.globs import Glob, compile_glob, escape, has_magic, unescape
from openlore.patterns.regexes import Regex, compile_regex, compile_text_regex
from openlore.patterns.tree import PatternError

__all__ = [
    "Dialect",
    "Glob",
    "Match",
    "PatternError",
    "Regex",
    "compile_glob",
    "compile_regex",
    "compile_text_regex",
    "escape",
    "has_magic",
    "unescape",
]
