"""Finding and masking secrets in text.

A secret is recognised by its own form (a vendor's prefix, a PEM block) or by the label before it
(`password=`, `--token`, a URL's user). Placeholders, code and prose about secrets are left alone.
Every repeat in these patterns is bounded or ends its pattern, so time is linear in the text.
They are compiled on first use, since hooks import this module at every prompt.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

MARK = "[REDACTED]"


class Secret(NamedTuple):
    """Where a secret stands in a text. `kind` describes it without repeating it."""

    start: int
    end: int
    kind: str


_NAME = (
    r"passw(?:or)?d|passphrase|pwd|secret|token|credentials?|api[_ -]?key|access[_ -]?key"
    r"|private[_ -]?key|signing[_ -]?key|[_-]key|[_-]pass|_auth"
)
_QUOTED = r"""\\?"[^"\n]{1,500}"|'[^'\n]{1,500}'"""
_HEADER_COLON = r"""\\?["']?[ \t]{0,9}[:=][ \t]{0,9}\\?["']?"""
_NOT_A_PLAIN_WORD = r"(?=[a-z]{0,40}[\d!@#$%^&*])"

_PRIVATE_KEY = (
    r"(?s)-----BEGIN[A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END[A-Z ]{0,60}-----|\Z)"
)
_TOKEN = r"""(?x)
      \b(?:AKIA|ASIA)[A-Z0-9]{16}\b
    | \b(?:dssh_|ol(?:at|rt|in)_|gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt)-|xox[a-z]-)
        [\w-]{8,}(?:\.[\w-]+)*
    | \b(?:xapp-|sk-|[sr]k_(?:live|test)_|whsec_|hf_|npm_|pypi-|AIza|ya29\.|SG\.)
        (?=[\w.-]{0,60}[0-9A-Z])[\w.-]{16,}
    | (?<![\w-])eyJ[\w-]{6,2000}\.[\w-]{6,8000}\.[\w-]*
    | (?<=hooks\.slack\.com/services/)[\w/]+
    | (?<=://)\w{20,200}(?=@)
"""


def _labelled(label: str, value: str) -> str:
    return f"(?i)(?:{label})(?P<value>{value})"


_UNLABELLED = (("a private key", _PRIVATE_KEY), ("an access token", _TOKEN))
_LABELLED = [
    (
        "a password in a URL",
        _labelled(r"://[^\s/:@]{0,200}:", r"[^\s/]{1,500}(?=@)|(?!\d+/)[^\s@]{1,200}(?=@)"),
    ),
    (
        "an Authorization header",
        _labelled(
            rf"authorization{_HEADER_COLON}(?:(?:basic|bearer|token|negotiate|api-?key) {{1,9}})?",
            r"[^\s\"'`]+",
        ),
    ),
    ("a cookie", _labelled(rf"cookie{_HEADER_COLON}[\w.-]{{1,99}}=", r"[^\n\"'`]+")),
    (
        "a bearer token",
        _labelled(r"\bbearer[ \t]{1,9}", r"(?=[a-z]{0,40}[\d_.=-]\w)[\w.~+/=-]{8,}"),
    ),
    (
        "a value named as a secret",
        _labelled(
            rf"(?:{_NAME})(?:_\w{{1,20}})?\\?[\"']?[ \t]{{0,9}}(?:=>|:=|=(?!=)|:(?=[\s\"'\\]))"
            r"[ \t]{0,9}",
            rf"{_QUOTED}|[^\s\"'`]+",
        ),
    ),
    (
        "a password in a command",
        _labelled(
            r"--(?:[a-z]{1,20}-){0,3}(?:passw(?:or)?d|passphrase|pass|token|secret|(?:api|access)-key)"
            r"[ \t]{1,9}(?!-)"
            r"|\s(?:-u|--user)[ =][^\s:]{1,100}:(?!//)"
            r"|\b(?:mysql|mysqldump|mariadb)\b[^\n]{0,200}?\s-p"
            r"|\b(?:sshpass|docker login)\b[^\n]{0,200}?\s-p ?",
            rf"{_QUOTED}|[^\s`]+",
        ),
    ),
    (
        "a password in a sentence",
        _labelled(
            r"\b(?:password|passphrase|secret|token|api key) (?:is|was|to):? ",
            rf"{_QUOTED}|{_NOT_A_PLAIN_WORD}[^\s:]{{4,}}(?!\S)",
        ),
    ),
]
# Not for logs, whose credential ids are spelled `token:ID`.
_TIGHT_LABEL = _labelled(
    r"(?<![\w:])(?:password|passphrase|secret|token):", rf"{_NOT_A_PLAIN_WORD}[^\s:]{{4,}}(?!\S)"
)
_PLACEHOLDER = r"""(?xi)
      (?:\$[{(]|\{\{|<[\w -]+>|\{[\w:.]*\}|%\(?\w+[%)]|\[REDACTED).*
    | (?-i:\$[A-Z_][A-Z0-9_]*|[A-Z]+(?:_[A-Z]+)+)
    | [*x.…_-]* | \d{1,3} | your[\w-]*
    | true|false|yes|no|null|none|nil|str|string|required|optional
    | pass|password|secret|token|key|bearer|basic
    | [a-z_.]+[(\[](?:[a-z_.,]*[)\]]*|["'].*) | (?:process\.env|os|self|settings|config)\.[\w.]+
"""
_SENTENCE_GOES_ON = r"[A-Za-z][a-z-]*[,;]? [\w`]"
_LONG_RUN = r"[A-Za-z0-9+/_=-]{32,}"
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_DIGEST = r"(?<![0-9a-f])(?:[0-9a-f]{64}|[0-9a-f]{40}|[0-9a-f]{32})(?![0-9a-f])"
_DIGEST_LABEL = (
    r"(?i)\b(?:commit|sha|md5|hash|digest|checksum|rev|blob|tree|fingerprint|git|"
    r"(?:fixed|added) in)|@"
)


def mask_secrets(text: str) -> str:
    """Mask what has a secret's form or label. Hashes, fingerprints and ids stay, as logs need."""
    is_clean = not any(search(text) for search in _searches())
    return text if is_clean else _masked(text, _recognised(text))


def mask_likely_secrets(text: str) -> str:
    """Mask all that `likely_secrets` finds, for text that is about to leave the machine."""
    return _masked(text, likely_secrets(text))


def likely_secrets(text: str) -> Iterator[Secret]:
    """What `mask_secrets` masks, random-looking strings, and the values of secret variables."""
    yield from _recognised(text)
    yield from _labelled_values(_TIGHT_LABEL, text, "a value named as a secret")
    for name, value in os.environ.items():
        if len(value) >= 8 and value[0] != "/" and re.search(f"(?:{_NAME})$", name, re.I):
            for found in re.finditer(re.escape(value), text):
                yield Secret(*found.span(), f"the value of ${name}")
    for run in re.finditer(_LONG_RUN, text):
        if _looks_random(run[0], before=text[max(run.start() - 40, 0) : run.start()]):
            yield Secret(*run.span(), "a long random string")


def without_passwords(text: str) -> str:
    """Drop the password of each URL, and for HTTP the user too, which is often a token."""
    text = re.sub(r"(?i)(https?://)[^/\s]*@", r"\1", text)
    return re.sub(r"(://[^/\s:@]*):[^/\s]*@", r"\1@", text)


def without_credentials(url: str) -> str:
    """Drop the user and the password of a URL of any scheme, even if they hold blanks."""
    return re.sub(r"//[^/]*@", "//", url)


@cache
def _searches() -> list[Callable[[str], object]]:
    return [re.compile(pattern).search for _, pattern in (*_UNLABELLED, *_LABELLED)]


def _recognised(text: str) -> Iterator[Secret]:
    for kind, pattern in _UNLABELLED:
        yield from (Secret(*found.span(), kind) for found in re.finditer(pattern, text))
    for kind, pattern in _LABELLED:
        yield from _labelled_values(pattern, text, kind)


def _labelled_values(pattern: str, text: str, kind: str) -> Iterator[Secret]:
    for found in re.finditer(pattern, text):
        start, end = found.span("value")
        is_prose = text.endswith(": ", 0, start) and re.match(
            _SENTENCE_GOES_ON, text[start : start + 100]
        )
        if not is_prose and not re.fullmatch(_PLACEHOLDER, found["value"].strip("\\\"',;.")[:200]):
            yield Secret(start, end, kind)


def _looks_random(run: str, before: str) -> bool:
    """Whether the run changes between letters and digits more often than names and paths do."""
    if re.search(r"(?i)\bsha\d+:$", before) or re.match(r"sha\d+-", run):
        return False
    if re.search(_DIGEST_LABEL, before + run[:80]):
        run = re.sub(_DIGEST, "", run)
    run = re.sub(_UUID, "", run)
    stretches = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", run)
    is_mixed = any(map(str.isdigit, stretches)) and len(stretches) * 3.5 > len(run)
    # Dated file names and versions are mixed too, but have far more separators.
    return len(run) >= 32 and is_mixed and len(re.findall("[/_-]", run)) * 7 < len(run)


def _masked(text: str, secrets: Iterable[Secret]) -> str:
    pieces, done = [], 0
    for start, end, _ in sorted(secrets):
        if start >= done:
            pieces += [text[done:start], MARK]
        done = max(done, end)
    return "".join(pieces) + text[done:]
