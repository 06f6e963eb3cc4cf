import pytest

from openlore.documents.formats import parse_text
from openlore.documents.front_matter import BadFrontMatter, FrontMatter
from openlore.documents.text import text_of

PAGE = "---\ntitle: Café\ntags: [a, b]\n---\n# One\n\ntext\n\n## Two\n"


def headings(name, text):
    return [(s.level, s.title, s.start_line, s.end_line) for s in parse_text(name, text).sections]


@pytest.mark.parametrize(
    "saved",
    [
        PAGE.encode("utf-8-sig"),
        PAGE.encode("utf-16"),
        PAGE.replace("\n", "\r\n").encode(),
        PAGE.replace("\n", "\r").encode(),
    ],
    ids=["bom", "utf-16", "crlf", "cr"],
)
def test_saved_forms_read_as_the_clean_one(saved):
    assert text_of(saved) == PAGE


def test_a_binary_file_has_no_text():
    assert text_of(bytes(range(256))) is None


def test_a_section_holds_its_subsections_and_front_matter_is_no_heading():
    assert headings("a.md", PAGE) == [(1, "One", 5, 9), (2, "Two", 9, 9)]


@pytest.mark.parametrize(
    "text",
    ["```sh\n# comment\n```\n", "    # code\n", "<!--\n# hidden\n-->\n", "#tag\n", "- item\n---\n"],
)
def test_what_only_looks_like_a_markdown_heading(text):
    assert headings("a.md", text) == []


def test_underlined_and_closed_markdown_headings():
    text = "Top\n===\n\n## C# ##\n\nNext\n---\n"
    assert headings("A.MD", text) == [(1, "Top", 1, 7), (2, "C#", 4, 5), (2, "Next", 6, 7)]


@pytest.mark.parametrize("name", ["a.rst", "a.rst.txt", "a.txt"])
def test_restructured_text_levels_follow_first_use(name):
    text = "=====\nTitle\n=====\n\nPart\n~~~~\n\nDeep\n====\n\nMore\n~~~~\n"
    expected = [(1, "Title", 1, 12), (2, "Part", 5, 10), (3, "Deep", 8, 10), (2, "More", 11, 12)]
    assert headings(name, text) == expected


def test_asciidoc():
    text = "= Title\n\n----\n== code\n----\n== Part\n"
    assert headings("a.adoc", text) == [(1, "Title", 1, 6), (2, "Part", 6, 6)]


def test_front_matter_keeps_what_json_has_no_type_for():
    text = "---\nday: 2024-01-05\nn: 3\nzip: 01234\nok: true\nnone:\nmap: {a: [1.5]}\n---\n"
    assert FrontMatter.of(text).as_json() == {
        "day": "2024-01-05",
        "n": 3,
        "zip": "01234",
        "ok": True,
        "none": None,
        "map": {"a": [1.5]},
    }


def test_prose_between_two_rules_is_not_front_matter():
    assert FrontMatter.of("---\njust words\n---\n").length == 0


def test_broken_front_matter_names_its_line():
    with pytest.raises(BadFrontMatter, match="line 3"):
        FrontMatter.of("---\na: 1\nb: c: d\n---\n").as_json()


def test_aliases_cannot_blow_front_matter_up():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    with pytest.raises(BadFrontMatter):
        FrontMatter.of(f"---\na0: &a0 x\n{levels}---\n").as_json()


@pytest.mark.parametrize(
    "value", ['"\\UFFFFFFFF"', '"\\ud800"', "[" * 60_000, "*none", "\x01"], ids=len
)
def test_odd_yaml_is_a_problem_of_that_file_and_no_exception(value):
    document = parse_text("a.md", f"---\ntitle: {value}\n---\n# Real\n")
    assert document.front_matter.problem
    assert document.title == "Real"


def test_toml_front_matter():
    text = '+++\n# shown in the menu\ntitle = "Install"\nweight = 3\nday = 2024-01-05\n+++\n\n# Go'
    assert headings("a.md", text) == [(1, "Go", 8, 8)]
    assert FrontMatter.of(text).as_json() == {"title": "Install", "weight": 3, "day": "2024-01-05"}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Title\n=====\n\n.. note:: Mind.\n", "rst"),
        ("Title\n=====\n\n## Part\n\n```sh\nls\n```\n", "markdown"),
        ("git-x(1)\n========\n\n[verse]\nx\n\nSee linkgit:git[1].\n", "asciidoc"),
        ("= Title\n\n== Part\n", "asciidoc"),
        ("# pinned\nattrs==1\n", "text"),
    ],
)
def test_a_txt_file_has_the_format_of_its_content(text, found):
    assert parse_text("a.txt", text).format == found
