"""Copying a documentation site as Markdown: `crawl` fetches its pages, `layout` writes them."""
