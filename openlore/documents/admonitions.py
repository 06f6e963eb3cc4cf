"""Notes, warnings and the like. Every format's kinds are shown as one of GitHub's five."""

#: By the name that a format uses, the kind to show.
ADMONITIONS = {
    **dict.fromkeys(("note", "info", "abstract", "summary", "tldr", "todo", "question"), "note"),
    **dict.fromkeys(("example", "quote", "faq", "seealso", "admonition", "callout"), "note"),
    **dict.fromkeys(("tip", "hint", "success", "check", "done"), "tip"),
    "important": "important",
    **dict.fromkeys(("warning", "warn", "attention", "deprecated"), "warning"),
    **dict.fromkeys(("caution", "danger", "error", "failure", "fail", "bug"), "caution"),
}


def admonition_tags(name: str, title: str, is_open: bool | None = None) -> tuple[str, str]:
    """The HTML before and after the content. `title` is HTML; `is_open` makes it collapsible."""
    classes = f"markdown-alert markdown-alert-{ADMONITIONS.get(name.lower(), 'note')}"
    if is_open is None:
        heading = f'<p class="markdown-alert-title">{title}</p>' if title else ""
        return f'<div class="{classes}">{heading}', "</div>"
    summary = f'<summary class="markdown-alert-title">{title}</summary>'
    return f'<details class="{classes}"{" open" * is_open}>{summary}', "</details>"


def tab_tags(title: str) -> tuple[str, str]:
    """The HTML before and after the content of one tab. `title` is HTML."""
    return f'<div class="tab"><p class="tab-title">{title}</p>', "</div>"
