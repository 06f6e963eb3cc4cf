"""HTTP: the front page, the reader, MCP and the JSON API, on one Klein site."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from openlore.web.site import make_site

__all__ = ["make_site"]


def __getattr__(name: str) -> Any:
    """Import `make_site` on demand: workers import `reader.content` and need no web server."""
    if name != "make_site":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from openlore.web.site import make_site

    return make_site
