"""The hint that follows `command not found`."""

from collections.abc import Iterable
from difflib import get_close_matches

_ALTERNATIVES = {
    "write publish approve reject": "it needs a grant on a writable server; see `lore docsets`",
    "spawn": "it needs the spawn capability, on a writable server",
    "bootstrap passkey": "it needs a server with workspaces or passkeys",
    "rsync scp sftp": "run scp or sftp on your own machine to copy files from or to this server",
    "chmod chown chgrp": "files have no modes or owners to change; see `lore docsets` for rights",
    "ln": "links cannot be made; copy instead, with cp",
    "curl wget nc ssh ping": "there is no network here; fetch on your own machine and pipe it in",
    "zsh dash": "use bash -c 'SCRIPT' or bash FILE",
    "python python3 node perl ruby php": "no programs run here; use awk, sed or jq",
    "bat view": "use cat, head or sed -n 'FROM,TOp'",
    "vi vim nano emacs ed": "use edit FILE --old TEXT --new TEXT, sed -i or patch",
    "info tldr": "use man COMMAND, or help for the list",
    "git": "this is not a repository; search with grep -r, and see changes with `lore history`",
    "ag ack": "use rg or grep -r",
    "fd locate": "use find, or rg --files",
    "bc dc": "use $(( … )) for integers, or awk 'BEGIN { print … }'",
    "sudo su apt apt-get pip npm make": "nothing can be installed or built; type help for the list",
    "zip unzip gzip gunzip zcat": "pack with tar -cz, and unpack on your own machine",
    "iconv dos2unix": "text here is UTF-8; use tr -d '\\r' for line endings, sed for the rest",
    "csplit": "use awk: awk '/PATTERN/ { n++ } { print > \"/tmp/part\" n }' FILE",
    "dd": "use head -c and tail -c",
    "pr": "use paste or column",
    "envsubst": "use a here-document, in which variables expand",
    "ulimit times": "limits are the server's own; measure a command with `time`",
    "mkfifo": "use a pipeline or process substitution: diff <(A) <(B)",
    "ps top pgrep df free": "there are no processes or disks to inspect here",
}

#: Commands that agents are known to try. Only these become metric labels.
WELL_KNOWN = {name: text for names, text in _ALTERNATIVES.items() for name in names.split()}


def advise(name: str, available: Iterable[str]) -> str | None:
    if name in WELL_KNOWN:
        return WELL_KNOWN[name]
    nearest = get_close_matches(name[:64].lower(), sorted(available), n=1, cutoff=0.66)
    return f"did you mean '{nearest[0]}'?" if nearest else "type help for the list of commands"
