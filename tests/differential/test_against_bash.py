import os
import subprocess

import pytest

from differential.generator import GRAMMARS, generate
from support import cases
from support.programs import missing, require
from support.real_bash import run_in_real_bash

SEED = os.environ.get("OPENLORE_TEST_SEED", "0")
COUNT = int(os.environ.get("OPENLORE_TEST_COMMANDS", "250"))


@pytest.fixture(scope="module")
def real_tools():
    """Other versions than those of Debian 12 differ in details."""
    for program in ("unshare", "gawk", "jq", "rg", "tree", "column", "xxd", "hexdump", "strings"):
        require(program)
    for program, version in (("bash", "5.2.15"), ("sort", "9.1"), ("rg", "13.0")):
        if f" {version}" not in subprocess.check_output([program, "--version"], text=True):
            missing(f"{program} is not version {version}")
    try:
        run_in_real_bash([])
    except subprocess.CalledProcessError:
        missing("this machine does not let unshare make a private root")


@pytest.mark.differential
@pytest.mark.usefixtures("real_tools")
@pytest.mark.parametrize("grammar", GRAMMARS)
def test_generated_commands_give_what_bash_gives(grammar):
    recorded = run_in_real_bash([{"cmd": cmd} for cmd in generate(grammar, SEED, COUNT)])
    assert sum(bool(case["stdout"]) for case in recorded) > len(recorded) / 2
    # Whether a real writer meets a closed pipe depends on timing, so bash gets a second turn.
    doubtful = [{"cmd": case["cmd"]} for case in recorded if cases.difference(case)]
    again = run_in_real_bash(doubtful) if doubtful else []
    if differences := sorted(filter(None, map(cases.difference, again)), key=len):
        summary = f"{len(differences)} of {len(recorded)} differ"
        pytest.fail("\n".join([summary, *differences[:30]]), pytrace=False)


@pytest.mark.parametrize("grammar", GRAMMARS)
def test_a_seed_decides_the_commands(grammar):
    commands = generate(grammar, 1, 50)
    assert commands == generate(grammar, 1, 50) != generate(grammar, 2, 50)
    assert not any("«" in command for command in commands)
