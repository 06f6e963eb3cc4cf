"""The names of `set -o` and `shopt` options, and their defaults."""

LETTERS = {
    "a": "allexport",
    "b": "notify",
    "e": "errexit",
    "f": "noglob",
    "h": "hashall",
    "k": "keyword",
    "m": "monitor",
    "n": "noexec",
    "p": "privileged",
    "t": "onecmd",
    "u": "nounset",
    "v": "verbose",
    "x": "xtrace",
    "B": "braceexpand",
    "C": "noclobber",
    "E": "errtrace",
    "H": "histexpand",
    "P": "physical",
    "T": "functrace",
}
_WITHOUT_LETTERS = "emacs history ignoreeof interactive-comments nolog pipefail posix vi"
SET_OPTIONS = sorted([*LETTERS.values(), *_WITHOUT_LETTERS.split()])
SET_DEFAULTS = frozenset(["braceexpand", "hashall", "interactive-comments"])

# In the order in which bash lists them; a plus marks those that start on.
_SHOPT = """
    autocd assoc_expand_once cdable_vars cdspell checkhash checkjobs +checkwinsize +cmdhist
    compat31 compat32 compat40 compat41 compat42 compat43 compat44 +complete_fullquote direxpand
    dirspell dotglob execfail expand_aliases extdebug extglob +extquote failglob +force_fignore
    +globasciiranges +globskipdots globstar gnu_errfmt histappend histreedit histverify
    +hostcomplete huponexit inherit_errexit +interactive_comments lastpipe lithist localvar_inherit
    localvar_unset login_shell mailwarn no_empty_cmd_completion nocaseglob nocasematch
    noexpand_translation nullglob +patsub_replacement +progcomp progcomp_alias +promptvars
    restricted_shell shift_verbose +sourcepath varredir_close xpg_echo
"""
SHOPT_OPTIONS = [name.lstrip("+") for name in _SHOPT.split()]
SHOPT_DEFAULTS = frozenset(name[1:] for name in _SHOPT.split() if name[0] == "+")

#: Options that would change how a script behaves in ways that this shell does not implement.
#: Turning one on is an error. The rest either work or concern a terminal, mail or real processes.
UNSUPPORTED = frozenset(
    ["keyword", "onecmd", "autocd", "cdable_vars", "extdebug", "localvar_unset", "varredir_close"]
    + [name for name in SHOPT_OPTIONS if name.startswith("compat")]
)
