"""The pages of the manual, and the code blocks in them."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md")
    for path in sorted(ROOT.glob(pattern))
]


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(text_of(page))


def blocks(page, *languages):
    return [x.content for x in tokens_of(page) if x.type == "fence" and x.info in languages]


def all_blocks(language):
    return [(page, block) for page in PAGES for block in blocks(page, language)]
