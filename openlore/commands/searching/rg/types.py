"""File types, for `-t` and `-T`."""

from __future__ import annotations

import re

from openlore.commands.searching.rg.options import Flags, OptionError

# Names of a type, then its globs; a leading dot stands for `*.`.
_BUILT_IN = {
    "asciidoc": ".adoc .asc .asciidoc",
    "asm": ".S .asm .s",
    "awk": ".awk",
    "bazel": ".BUILD .bazel .bazelrc .bzl BUILD WORKSPACE",
    "c": ".[chH] .[chH].in .cats",
    "clojure": ".clj .cljc .cljs .cljx",
    "cmake": ".cmake CMakeLists.txt",
    "config": ".cfg .conf .config .ini",
    "cpp": ".[ChH] .[ch]pp .[ch]xx .cc .hh .inl",
    "cs csharp": ".cs",
    "css": ".css .scss",
    "csv": ".csv",
    "dart": ".dart",
    "diff": ".diff .patch",
    "docker": "*Dockerfile*",
    "elixir": ".eex .ex .exs",
    "erlang": ".erl .hrl",
    "fish": ".fish",
    "go": ".go",
    "gradle": ".gradle",
    "groovy": ".gradle .groovy",
    "gzip": ".gz .tgz",
    "h": ".h .hpp",
    "haskell": ".hs .hsc .lhs",
    "html": ".ejs .htm .html",
    "java": ".java .jsp .jspx .properties",
    "jinja": ".j2 .jinja .jinja2",
    "js": ".js .jsx .vue",
    "json": ".json composer.lock",
    "jsonl": ".jsonl",
    "julia": ".jl",
    "jupyter": ".ipynb",
    "kotlin": ".kt .kts",
    "less": ".less",
    "license": "COPYING* COPYRIGHT* LICEN[CS]E* NOTICE* UNLICEN[CS]E*",
    "lisp": ".el .lisp .lsp .scm",
    "lock": ".lock package-lock.json",
    "log": ".log",
    "lua": ".lua",
    "make": ".mak .mk [Gg][Nn][Uu]makefile [Mm]akefile [Mm]akefile.am [Mm]akefile.in",
    "man": ".[0-9][cEFMmpSx] .[0-9lnpx]",
    "markdown md": ".markdown .md .mdown .mkdn",
    "nix": ".nix",
    "objc": ".h .m",
    "ocaml": ".ml .mli .mll .mly",
    "org": ".org .org_archive",
    "pdf": ".pdf",
    "perl": ".PL .perl .pl .pm .t",
    "php": ".php .phtml",
    "po": ".po",
    "protobuf": ".proto",
    "ps": ".ps1 .psd1 .psm1",
    "py": ".py",
    "r": ".R .Rmd .Rnw .r",
    "readme": "*README README*",
    "rst": ".rst",
    "ruby": ".gemspec .rb Gemfile Rakefile config.ru",
    "rust": ".rs",
    "sass": ".sass .scss",
    "scala": ".sbt .scala",
    "sh": ".bash .bashrc .csh .ksh .profile .sh .zsh .zshrc",
    "sql": ".psql .sql",
    "svg": ".svg",
    "swift": ".swift",
    "tex": ".bib .cls .dtx .ins .ltx .sty .tex",
    "textile": ".textile",
    "tf": ".tf",
    "toml": ".toml Cargo.lock",
    "ts": ".ts .tsx",
    "txt": ".txt",
    "vim": ".vim",
    "wiki": ".mediawiki .wiki",
    "xml": ".dtd .rng .xhtml .xml .xsd .xsl .xslt",
    "yaml": ".yaml .yml",
    "zig": ".zig",
}
_DEFINITION = re.compile(r"([^\W_]+):(include:)?(.+)")


def file_types(flags: Flags) -> dict[str, list[str]]:
    types = {
        name: ["*" * glob.startswith(".") + glob for glob in globs.split()]
        for names, globs in _BUILT_IN.items()
        for name in names.split()
    }
    for name in flags.texts("type-clear"):
        types.pop(name, None)
    for definition in flags.texts("type-add"):
        found = _DEFINITION.fullmatch(definition)
        included = found[3].split(",") if found and found[2] else []
        if not found or found[1] == "all" or not types.keys() >= set(included):
            raise OptionError("invalid definition (format is type:glob, e.g., html:*.html)")
        globs = [glob for name in included for glob in types[name]] or [found[3]]
        types.setdefault(found[1], []).extend(globs)
    return types


def globs_of(names: list[str], types: dict[str, list[str]]) -> list[str]:
    for name in names:
        if name != "all" and name not in types:
            raise OptionError(f"unrecognized file type: {name}")
    return [glob for name in (types if "all" in names else names) for glob in types[name]]
