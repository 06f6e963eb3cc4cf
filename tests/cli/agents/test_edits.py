import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openlore.cli.agents import json_edits, markdown_blocks, toml_edits

ENTRY = {"url": "http://x//y", "args": ["a"]}
JSON_TEXTS = [
    '{\n  "servers": {\n    "a": {"url": "//a"}\n  }\n}\n',
    '{\r\n\t"servers": {\r\n\t\t"a": 1 // about a\r\n\t}\r\n}',
    '// top\n{\n    /* one, */ "servers": {\n        "a": [1, 2,],\n    },\n    "z": "}"\n}\n',
    '{"servers": {"a": 1}, "z": 2}',
    '{\n  "z": 2 // last\n}\n',
    "{\n  // nothing yet\n}\n",
    '{ "z": [] }',
    '{\n  "servers": {\n    // "old": {}\n  }\n}\n',
]


@pytest.mark.parametrize("text", JSON_TEXTS)
def test_json_gains_a_value_and_loses_it_without_a_trace(text):
    added = json_edits.put(text, ["servers", "new"], ENTRY)
    before = json_edits.parse(text)
    assert json_edits.parse(added) == before | {
        "servers": before.get("servers", {}) | {"new": ENTRY}
    }
    assert json_edits.remove(added, ["servers", "new"]) == text


@pytest.mark.parametrize(
    "text",
    [
        '{ // a\n "x": 1, "y": 2}',
        '{"y": 2, // a\n "x": 1}',
        '{"y": 2, // a\n "x": 1\n}',
        '{"x": 1 /* a */, "y": 2}',
        '{"x": 1, // a\n "y": 2}',
    ],
)
def test_removing_json_keeps_the_comments_around_it(text):
    rest = json_edits.remove(text, ["x"])
    assert json_edits.parse(rest, trailing_commas=False) == {"y": 2} and " a" in rest


_VALUES = st.recursive(
    st.none() | st.integers() | st.text('a/"*,}\\\n', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner),
    max_leaves=6,
)


@given(st.dictionaries(st.text("ab/", max_size=2), _VALUES), _VALUES, st.sampled_from([None, 0, 4]))
def test_any_json_can_be_edited(document, value, indent):
    text = json.dumps(document, indent=indent)
    added = json_edits.put(json_edits.put(text, ["k", "list", 0], 1), ["k", "list", 1], value)
    assert json.loads(added) == document | {"k": {"list": [1, value]}}
    for key in document:
        assert json.loads(json_edits.put(text, [key], value)) == document | {key: value}
        assert json.loads(json_edits.remove(text, [key])) == {
            k: document[k] for k in document if k != key
        }


@pytest.mark.parametrize(
    "text",
    [
        "",
        '# top\n[servers.a]\nx = 1 # why\n\n# about p\n[p]\ny = """\n[servers.new]\n"""\n',
        'model = "x"\r\n# end\r\n',
        "servers.a.x = 1\nz = [\n  [1],\n]\n",
    ],
)
def test_toml_gains_a_table_and_loses_it_without_a_trace(text):
    added = toml_edits.put(text, "servers", "new", ENTRY)
    changed = toml_edits.put(added, "servers", "new", {"args": ["b"]})
    assert toml_edits.parse(changed)["servers"]["new"] == ENTRY | {"args": ["b"]}
    assert toml_edits.remove(changed, "servers", "new") == text


def test_removing_a_toml_table_takes_its_subtables_and_no_comment():
    text = '[servers."new"]\nargs = [\n "a",\n]\n[servers.new.env]\nA = "1"\n\n# about p\n[p]\n'
    assert toml_edits.remove(text, "servers", "new") == "\n# about p\n[p]\n"


def test_an_inline_toml_table_is_refused():
    with pytest.raises(ValueError, match="inline table"):
        toml_edits.put("servers = {a = {x = 1}}\n", "servers", "new", ENTRY)


@pytest.mark.parametrize("text", ["", "# Mine", "# Mine\n", "# Mine\r\n\r\n"])
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_markdown_blocks_come_and_go_without_a_trace(text, order):
    edited = markdown_blocks.with_block(markdown_blocks.with_block(text, "a", "A\n"), "b", "B\n")
    assert markdown_blocks.with_block(edited, "a", "A\n") == edited
    for label in order:
        edited = markdown_blocks.without_block(edited, label)
    assert edited == text
