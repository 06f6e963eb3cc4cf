"""`bash`, `less`, `more` and `man`."""

import subprocess

import pytest

from support.commands import DOCS, run_script
from support.programs import require


@pytest.mark.parametrize(
    "line",
    [
        "bash -c 'echo $0 $1; [[ a == a* ]] && exit 3' name one",
        "bash -c 'echo $0'",
        "/bin/bash -euo pipefail -c 'false | true; echo no'",
        "env bash --noprofile --norc -lc 'echo $((1 + 2))'",
        "bash -O globstar -c 'echo guides/**/*.md'",
        "bash -O nosuch -c true",
        "bash --posix -c 'shopt -qo posix'",
        "echo 'echo $# $2' | bash -s a b",
        "bash <(echo 'echo $1') word",
        "bash -n -c 'if'",
        "bash missing.sh",
        "bash guides",
        "bash --nosuch",
        "printf 'a\\nb\\n' | xargs -n1 bash -c 'echo \"<$0>\"'",
    ],
)
def test_bash_does_what_bash_does(line):
    bash = require("bash")
    environment = {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8", "HOME": "/nonexistent"}
    real = subprocess.run([bash, "-c", line], cwd=DOCS, env=environment, capture_output=True)
    ours = run_script(line)
    assert (ours.stdout, ours.status) == (real.stdout, real.returncode)


@pytest.mark.parametrize("pager", ["less", "less -RFX +G", "less -N -p word", "more", "more -5"])
def test_a_pager_prints_everything(pager):
    both = (DOCS / "README.md").read_bytes() + (DOCS / "CHANGELOG.md").read_bytes()
    assert run_script(f"{pager} README.md CHANGELOG.md").stdout == both
    assert run_script(f"echo piped | {pager}").stdout == b"piped\n"
    assert run_script(f"{pager} missing.md").status == 1


@pytest.mark.parametrize(
    ("page", "same"),
    [
        ("grep", "grep --help"),
        ("1 sed", "sed --help"),
        ("echo", "help echo"),
        ("bash", "bash --help"),
        ("lore", "lore --help"),
        ("lore history", "lore history --help"),
        ("lore-history", "lore history --help"),
    ],
)
def test_man_prints_the_help(page, same):
    shown = run_script(f"man {page}")
    assert shown.stdout.startswith(b"Usage: ")
    assert shown == run_script(same)


def test_man_finds_commands_and_names_a_missing_one():
    assert b"tar - Pack files" in run_script("man -k ARCHIVE").stdout
    missing = run_script("man grpe")
    assert (missing.stdout, missing.status) == (b"", 16)
    assert b"No manual entry for grpe; did you mean 'grep'?" in missing.stderr
