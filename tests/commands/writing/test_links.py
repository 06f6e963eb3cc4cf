import json

import pytest

from support.commands import run_script, view_of
from support.team import write_tree

FILES = {
    "index.md": "[a](guide/setup.md#install)\n[b](guide/setup.md#nope)\n[c](gone.md)\n"
    "[d](https://example.org)\n`[e](code.md)`\n",
    "guide/setup.md": "# Setup\n\n## Install\n\n[up](../index.md) [[Index]] ![x](x.png)\n",
    "api.md": "::: package.module\n\n[f](#package.module.function)\n",
    "old.rst": "Old\n===\n\n:doc:`guide/setup` and :class:`dict`\n",
}


@pytest.fixture
def lines(tmp_path):
    write_tree(tmp_path, FILES)

    def run(script, status=0):
        outcome = run_script(script, view=view_of(tmp_path))
        assert (outcome.status, outcome.stderr) == (status, b"")
        return outcome.stdout.decode().splitlines()

    return run


def test_links_are_listed_with_their_targets(lines):
    assert lines("lore links index.md") == [
        "/docs/index.md:1: guide/setup.md#install -> /docs/guide/setup.md#install",
        "/docs/index.md:2: guide/setup.md#nope -> /docs/guide/setup.md#nope (no such anchor)",
        "/docs/index.md:3: gone.md (no such file)",
        "/docs/index.md:4: https://example.org",
    ]


def test_broken_links(lines):
    found = map(json.loads, lines("lore links --broken --json", status=1))
    assert [each["link"] for each in found] == ["x.png", "guide/setup.md#nope", "gone.md"]
    assert lines("lore links --broken old.rst") == []


@pytest.mark.parametrize(
    ("path", "places"),
    [
        ("guide", ["index.md:1", "index.md:2", "old.rst:4"]),
        ("index.md", ["guide/setup.md:5"] * 2),
        ("gone.md", ["index.md:3"]),
    ],
)
def test_links_to_a_path(lines, path, places):
    found = [line.partition(": ")[0] for line in lines(f"lore links --to {path}")]
    assert found == [f"/docs/{place}" for place in places]
