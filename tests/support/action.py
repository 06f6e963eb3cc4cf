"""The steps of action.yml, run the way that GitHub runs them."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

from ruamel.yaml import YAML

from support.programs import require

ROOT = Path(__file__).parents[2]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")
COMMIT = "0123456789abcdef0123456789abcdef01234567"


def run_bundle_step(workspace, inputs):
    """With the OpenLore under test in place of the install step. Returns the outputs too."""
    (step,) = (each for each in ACTION["runs"]["steps"] if each["id"] == "bundle")
    assert set(inputs) <= set(ACTION["inputs"])
    inputs = {name: each.get("default") for name, each in ACTION["inputs"].items()} | inputs
    context = {f"inputs.{name}": value for name, value in inputs.items()}
    context["steps.install.outputs.programs"] = sysconfig.get_path("scripts")
    variables = {
        name: context[re.fullmatch(r"\$\{\{ (\S+) }}", value)[1]]
        for name, value in step["env"].items()
    }
    outputs = workspace / "github-output"
    outputs.write_text("")
    done = subprocess.run(
        [require("bash"), "-eo", "pipefail", "-c", step["run"]],
        cwd=workspace,
        env={**os.environ, **variables, "GITHUB_SHA": COMMIT, "GITHUB_OUTPUT": str(outputs)},
        capture_output=True,
        text=True,
    )
    return done, dict(line.split("=", 1) for line in outputs.read_text().splitlines())
