"""What the manual points at exists."""

import re
from functools import cache

import pytest

from docs.manual import PAGES, ROOT, text_of
from openlore.commands.reference import reference
from openlore.documents.formats import parse


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for address in (link.target for link in parse(page, (ROOT / page).read_bytes()).links):
        if "://" not in address:
            name, _, anchor = address.partition("#")
            target = (ROOT / page).parent / name if name else ROOT / page
            assert target.exists(), address
            assert not anchor or anchor in anchors_of(target), address


@cache
def anchors_of(path):
    return parse(path.name, path.read_bytes()).anchors


def test_the_readme_leads_to_every_page():
    assert [p for p in PAGES if f"]({p}" not in text_of("README.md")] == ["README.md"]


def test_the_command_reference_is_current():
    assert text_of("docs/commands.md") == reference()


def test_each_threat_names_a_test_that_exists():
    named = re.findall(r"`([\w/]+\.py)(?:::(\w+))?`", text_of("SECURITY.md"))
    assert named
    assert [x for x in named if f"def {x[1] or 'test_'}" not in text_of(f"tests/{x[0]}")] == []


def test_the_architecture_names_modules_that_exist():
    named = re.findall(r"`(\w+/[\w/.]+)`", text_of("docs/architecture.md"))
    assert named
    assert [name for name in named if not (ROOT / "openlore" / name).exists()] == []


def test_every_setting_is_documented():
    surface = text_of("tests/surface/surface.txt")
    for kind, pages in {
        "config": "configuration limits writing sources",
        "knowledge config": "knowledge",
    }.items():
        text = "".join(text_of(f"docs/{page}.md") for page in pages.split())
        keys = re.findall(rf"^{kind} (?:\S*\.)?(\w+)$", surface, re.M)
        assert keys
        assert [key for key in keys if not re.search(rf"\b{key}\b", text)] == []
