"""Generated command lines give what the installed GNU grep and ripgrep 13 give."""

import os
import random
import subprocess

import pytest

from openlore.commands.searching.grep import grep
from openlore.commands.searching.rg import rg
from support.commands import run_command, view_of
from support.programs import require

ROUNDS = int(os.environ.get("OPENLORE_FUZZ_ROUNDS", 250))
WORDS = [
    "a",
    "b",
    "ab",
    "abab",
    "A",
    "é",
    "É",
    "_",
    "1",
    "-",
    " ",
    " ",
    "\t",
    "日",
    "\n",
    "\n",
    "\n",
]
ATOMS = [
    "a",
    "b",
    "ab",
    "A",
    "é",
    ".",
    " ",
    "[ab]",
    "[^a]",
    r"\w",
    r"\W",
    r"\s",
    "[[:digit:]]",
    "-",
]
SHARED = [
    "-i",
    "-w",
    "-x",
    "-v",
    "-c",
    "-l",
    "-o",
    "-n",
    "-b",
    "-H",
    "-m1",
    "-m2",
    "-A1",
    "-B1",
    "-C2",
]
GREP_FLAGS = [*SHARED, "-L", "-h", "-T", "-Z", "-z", "-A0", "--color=always"]
RG_FLAGS = [
    *SHARED,
    *[
        "-S",
        "-I",
        "-0",
        "-M8",
        "-r<$0>",
        "--column",
        "--vimgrep",
        "--heading",
        "--trim",
        "--count-matches",
    ],
    *["--include-zero", "--files-without-match", "--color=always"],
]


def expression(pick, depth=0):
    def piece():
        atom = (
            f"({expression(pick, 1)})" if not depth and pick.random() < 0.25 else pick.choice(ATOMS)
        )
        return atom + pick.choice(["", "", "", "+", "{2}"])

    # One piece must match something: ripgrep 13 is erratic about empty matches.
    optional = [pick.choice(ATOMS) + pick.choice("*?") for _ in range(pick.randrange(2))]
    branch = "".join([piece(), *optional, *(piece() for _ in range(pick.randrange(2)))])
    if not depth:
        branch = pick.choice(["", "", "", "^", r"\b"]) + branch + pick.choice(["", "", "", "$"])
    return f"{branch}|{expression(pick, depth)}" if pick.random() < 0.2 else branch


@pytest.mark.parametrize(
    ("command", "version", "modes", "flags"),
    [
        (grep, "GNU grep) 3.8", ["-E", "-E", "-P"], GREP_FLAGS),
        (rg, "ripgrep 13", ["-j1"], RG_FLAGS),
    ],
    ids=["grep", "rg"],
)
def test_generated_searches(tmp_path, command, version, modes, flags):
    program = require(command.name)
    if version not in subprocess.check_output([program, "--version"], text=True):
        pytest.skip(f"other versions than {version} differ in details")
    pick, view, differences = random.Random(1), view_of(tmp_path), []
    for _ in range(ROUNDS):
        texts = {name: "".join(pick.choices(WORDS, k=pick.randrange(25))) for name in "xy"}
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        options = [pick.choice(modes), *pick.sample(flags, pick.randrange(4))]
        pattern = expression(pick)
        if "-P" in options:  # With PCRE2 10.42, `\W` misses characters beyond ASCII.
            pattern = pattern.replace(r"\W", r"[^\w]")
        elif command is rg:  # ripgrep 13 misplaces these from a line's second match on.
            pattern = pattern.replace(r"\b", "").replace("|^", "|")
        arguments = [*options, "-e", pattern, *pick.choice(["x", "xy"])]
        real = subprocess.run(
            [program, *arguments], cwd=tmp_path, capture_output=True, env={"LC_ALL": "C.UTF-8"}
        )
        ours = run_command(command, *arguments, view=view)
        if (ours.stdout, ours.status) != (real.stdout, real.returncode):
            differences.append((arguments, texts, ours.stdout, real.stdout))
    assert not differences, "\n".join(map(repr, [len(differences), *differences[:25]]))
