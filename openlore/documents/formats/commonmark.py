"""CommonMark with GitHub's extensions, maths and wikilinks, rendered by comrak."""

import re

import comrak

_EXTENSIONS = comrak.ExtensionOptions()
for _name in (
    *("alerts", "autolink", "cjk_friendly_emphasis", "description_lists", "footnotes", "table"),
    *("math_code", "math_dollars", "strikethrough", "tasklist", "wikilinks_title_after_pipe"),
):
    setattr(_EXTENSIONS, _name, True)
_OPTIONS = comrak.RenderOptions()
# Raw HTML is let through, since the sanitiser has the last word.
for _name in ("unsafe_", "sourcepos", "full_info_string", "tasklist_classes"):
    setattr(_OPTIONS, _name, True)

_POSITION = re.compile(r' data-sourcepos="[^"]*"')


def render(text: str) -> str:
    """Unsanitised HTML in which elements have `data-sourcepos="LINE:COLUMN-LINE:COLUMN"`."""
    html: str = comrak.render_markdown(text, extension_options=_EXTENSIONS, render_options=_OPTIONS)
    return html


def render_inline(text: str) -> str:
    """Unsanitised HTML for a title, which is never taken for a list or a heading."""
    html = render(f"x {text}").strip().removesuffix("</p>")
    return _POSITION.sub("", html).removeprefix("<p>x").strip()
