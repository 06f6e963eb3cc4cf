"""Removing secrets from text before a model sees it. When in doubt, it removes."""

import os
import re

MARK = "[REDACTED]"

_SECRET_NAME = (
    r"passw(?:or)?d|passphrase|pwd|secret|token|credentials?|api[_ -]?key|access[_ -]?key"
    r"|private[_ -]?key|signing[_ -]?key|[_-]key|[_-]pass|_auth"
)
# Every repeat is bounded or ends the pattern, so no text can make these slow.
_WHOLE = re.compile(
    r"""
      -----BEGIN[A-Z ]{0,40}PRIVATE\ KEY[A-Z ]{0,10}-----.*?(?:-----END[A-Z ]{0,60}-----|\Z)
    | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b
    | \b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|sk-|[sr]k_(?:live|test)_|whsec_|hf_
         |npm_|pypi-|AIza|ya29\.|SG\.)(?=[\w.-]{0,60}[0-9A-Z])[\w.-]{16,}
    | (?<![\w-])eyJ[\w-]{6,2000}\.[\w-]{6,8000}\.[\w-]*
    | (?<=hooks\.slack\.com/services/)[\w/]+
    """,
    re.X | re.S,
)
_QUOTED = r"""\\?"[^"\n]{1,500}"|'[^'\n]{1,500}'"""
_AFTER_LABEL = [
    re.compile(rf"({label})(?:{value})", re.I)
    for label, value in (
        (r"://[^\s/:@]{0,200}:", r"[^\s/]{1,500}(?=@)"),
        (r"(?:authorization|cookie)\\?[\"']?[ \t]{0,9}[:=][ \t]{0,9}\\?[\"']?", r"[^\n\"']+"),
        (r"\bbearer[ \t]{1,9}", r"(?=[a-z]{0,40}[\d_.=-])[\w.~+/=-]{8,}"),
        (
            rf"(?:{_SECRET_NAME})(?:_[\w]{{1,20}})?\\?[\"']?[ \t]{{0,9}}(?:=>|:=|=|:(?=[\s\"'\\]))"
            r"[ \t]{0,9}",
            rf"{_QUOTED}|[^\s\"']+",
        ),
        (r"--(?:password|passwd|token|secret|api-key)[ \t]{1,9}", rf"{_QUOTED}|[^\s-]\S*"),
        (r"\s(?:-u|--user)[ =][^\s:]{1,100}:", r"\S+"),
        (r"\b(?:mysql|mysqldump|mariadb|sshpass)\b[^\n]{0,200}?\s-p ?", r"\S+"),
        (
            r"\b(?:password|passphrase|secret|token|api key)(?: (?:is|was|to):? |:)",
            rf"{_QUOTED}|(?=[a-z]{{0,40}}[\d!@#$%^&*])[^\s:]{{4,}}(?!\S)",
        ),
    )
]
_LONG_RUN = re.compile(r"[A-Za-z0-9+/_=-]{32,}")


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and value[0] != "/" and re.search(f"(?:{_SECRET_NAME})$", name, re.I):
            text = text.replace(value, MARK)
    text = _WHOLE.sub(MARK, text)
    for pattern in _AFTER_LABEL:
        text = pattern.sub(rf"\1{MARK}", text)
    return _LONG_RUN.sub(lambda run: MARK if _looks_random(run[0]) else run[0], text)


def _looks_random(run: str) -> bool:
    """Names and paths keep to one kind of character for longer than keys do."""
    stretches = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", run)
    return len(stretches) * 3.5 > len(run) and any(map(str.isdigit, stretches))
