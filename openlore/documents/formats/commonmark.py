"""CommonMark with GitHub's extensions, maths and wikilinks, rendered by comrak."""

import re
from typing import Any

import comrak


def _extensions(*more: str) -> Any:
    options = comrak.ExtensionOptions()
    github = ("alerts", "autolink", "footnotes", "math_code", "strikethrough", "table", "tasklist")
    for name in (*github, "cjk_friendly_emphasis", "description_lists", *more):
        setattr(options, name, True)
    return options


_FOR_WRITTEN = _extensions("math_dollars", "wikilinks_title_after_pipe")
# In text that was never Markdown, `$` and `[[` are only characters.
_FOR_CONVERTED = _extensions()
_OPTIONS = comrak.RenderOptions()
# Raw HTML is let through, since the sanitiser has the last word.
for _name in ("unsafe_", "sourcepos", "full_info_string", "tasklist_classes"):
    setattr(_OPTIONS, _name, True)

_POSITION = re.compile(r' data-sourcepos="[^"]*"')


def render(text: str, is_written: bool = True) -> str:
    """Unsanitised HTML in which elements have `data-sourcepos="LINE:COLUMN-LINE:COLUMN"`."""
    extensions = _FOR_WRITTEN if is_written else _FOR_CONVERTED
    html: str = comrak.render_markdown(text, extension_options=extensions, render_options=_OPTIONS)
    return html


def render_inline(text: str) -> str:
    """Unsanitised HTML for a title, which is never taken for a list or a heading."""
    html = render(f"x {text}").strip().removesuffix("</p>")
    return _POSITION.sub("", html).removeprefix("<p>x").strip()
