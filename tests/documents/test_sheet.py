import pytest

from openlore.documents.sheet import render

CLEAN = 'name,note\nx,"b, c"\ny,\n'


def html_of(text):
    return render(text, tabs=False, partial=False)[0]


@pytest.mark.parametrize(
    "text",
    [
        'name, note\nx, "b, c"\ny,\n',
        'name,note,\n,,\nx,"b, c",\n  \ny,,\n',
        "name;note\nx;b, c\ny\n",
    ],
)
def test_a_table_as_people_save_it_is_the_clean_one(text):
    assert html_of(text) == html_of(CLEAN)
    assert "<td>b, c</td></tr><tr><td>y</td><td></td>" in html_of(text)


def test_titles_above_the_header_are_the_caption():
    caption = "<caption># Exported,today<br>Report &lt;1&gt;</caption>"
    assert html_of(f"# Exported,today\nReport <1>,\n\n{CLEAN}") == caption + html_of(CLEAN)


def test_a_single_column_has_no_caption():
    assert html_of("name\nx\n").startswith("<thead><tr><th>name</th>")
