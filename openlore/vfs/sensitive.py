"""File names that mark credentials, a server's state, or configuration."""

import os
import re
from functools import lru_cache

from openlore.base.text import to_text

#: A folder that holds one of these is some server's `data_dir`.
STATE_MARKERS = ("openlore.db", "last-start.json")
#: Any server's configuration, which can hold passwords and says who reads what.
SERVER_FILES = frozenset({"openlore.yml", "openlore.yaml", "lore.json", "passkeys.json"})
#: Data files anywhere below a folder of these names count as credentials.
SECRET_FOLDERS = frozenset({"secret", "secrets", "credentials", "creds"})
#: Pages and pictures, which are served whatever they are called.
PROSE_EXTENSIONS = frozenset(
    "md markdown mdx rst adoc asciidoc html htm xhtml pdf docx pptx ipynb css "  # noqa: SIM905
    "png jpg jpeg gif svg webp".split()
)

# What coding agents load as instructions or settings. The rest have names that start with a dot.
_AGENT_FILES = (
    *("AGENT.md", "AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"),
    *("QWEN.md", "WARP.md", "CRUSH.md", "copilot-instructions.md"),
    *("mcp.json", "opencode.json", "opencode.jsonc", "crush.json"),
)
_AGENT_FILES_FOLDED = frozenset(name.lower() for name in _AGENT_FILES)

_KEY_FILE = re.compile(
    r"\.(pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|env|tfvars|tfstate)(\.(bak|backup|old|json))?$"
    r"|(^|_)(rsa|dsa|ecdsa|ed25519)(_sk|_key)?$"
)
_SECRET = re.compile(
    r"secret(?!ar|e |i)|credential|passw(or)?d(?!less)|passphrase|kubeconfig|adminsdk"
    r"|service ?account|(api|access|private|signing|master|ssh) ?key|key ?(file|store|ring|pair)"
    r"|(access|auth|refresh) ?token|\bcreds?\b"
)
_STAGE = r"prod|production|dev|development|staging|stage|test|local|live|old|new|backup|bak|copy"
# `gcp-key` and `token.prod` are secrets, while `key-features` and `token-usage` are not.
_KEY_OR_TOKEN = re.compile(rf"\b(keys|tokens)\b|\b(key|token)( ({_STAGE}))*$")
_HARMLESS = re.compile(
    r"\b(design|colou?r|theme|style|spacing|typography|keyboard|shortcut|hot|translation|i n"
    r"|locale|foreign|primary|sort|cache|public|config|lexer|syntax)s? (key|token)"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CODE_EXTENSIONS = frozenset({"js", "jsx", "ts", "tsx", "py", "go", "rs", "java", "rb", "c", "h"})
_PLAIN_WORD = re.compile(r"[(\"'`*]*[^\W\d_]{1,20}(?:['-][^\W\d_]+)*[)\"'`*.,;!?]*")
# Thai, Lao, Burmese, Khmer, kana and Han, which put no spaces between words.
_UNSPACED_PAIR = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{1,2}[\u3001\u3002\uff0c\uff01\uff1f]?"
)
_LABELLED_VALUE = re.compile(r"[:=\uff1a]\s*[!-~]+\s*$")
_RST_TITLE = re.compile(r"^\S.*\n([=\-~^*#])\1{2,}[ \t]*$", re.MULTILINE)
_RST_MARKUP = re.compile(r"^\.\. [\w:-]+::|:[\w-]+:`", re.MULTILINE)
_SAMPLE_BYTES = 8192


# Each walk of a folder asks about the same names.
@lru_cache(maxsize=1 << 16)
def has_secret_name(name: str) -> bool:
    """Whether a data file of this name is, by its name, a credential or a key."""
    if _KEY_FILE.search(name.lower()):
        return True
    stem, extension = os.path.splitext(name)
    words = " ".join(_WORD.findall(stem)).lower()
    if _SECRET.search(words):
        return True
    is_code = extension[1:].lower() in _CODE_EXTENSIONS
    return not is_code and bool(_KEY_OR_TOKEN.search(words)) and not _HARMLESS.search(words)


def reads_as_prose(host_path: str) -> bool:
    """Whether a .txt file is a page, as in a Sphinx manual, and not a list of values.

    It is if it has a page's extension before .txt, if it is marked up as reStructuredText, or if
    sentences make up over a third of its start.
    """
    if os.path.splitext(host_path[: -len(".txt")])[1][1:].lower() in PROSE_EXTENSIONS:
        return True
    try:
        found = os.lstat(host_path)
    except OSError:
        return False
    return _starts_with_prose(host_path, (found.st_ino, found.st_size, found.st_ctime_ns))


@lru_cache(maxsize=1024)
def _starts_with_prose(host_path: str, stamp: object) -> bool:
    """`stamp` is only part of the cache's key."""
    try:
        with open(os.open(host_path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            # Whole lines, so that no character is cut in two.
            sample = (file.read(_SAMPLE_BYTES) or b"") + file.readline(_SAMPLE_BYTES)
    except OSError:
        return False
    text = to_text(sample).replace("\r\n", "\n")
    if _RST_TITLE.search(text) and _RST_MARKUP.search(text):
        return True
    in_sentences = total = 0
    # Two characters of a script without spaces count as one word.
    for line in _UNSPACED_PAIR.sub(" word ", text).splitlines():
        # `NAME: value` is no sentence, however many words the name has.
        is_value = bool(_LABELLED_VALUE.search(line))
        words = [word for word in line.split() if any(map(str.isalnum, word))]
        plain = sum(bool(_PLAIN_WORD.fullmatch(word)) for word in words)
        is_sentence = plain >= 4 and plain >= 0.7 * len(words) and not line.startswith("#")
        in_sentences += len(words) * (is_sentence and not is_value)
        total += len(words)
    return in_sentences > total / 3


def configures_agent(name: str, exists: bool) -> bool:
    """Whether a coding agent would load a file of this name.

    Some disks ignore letter case, so no spelling may be created. A page that the operator already
    keeps under another spelling, such as `agents.md`, is an ordinary one.
    """
    return name in _AGENT_FILES if exists else name.lower() in _AGENT_FILES_FOLDED
