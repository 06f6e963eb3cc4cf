"""Puts a notebook's pictures back into its text form, which only says where they were."""

import base64
import json
import re
from typing import Any

from openlore.base.text import to_text
from openlore.vfs.path import VirtualPath

_MAX_NOTEBOOK = 8 * 1024 * 1024
_PLACE = re.compile(r"^\*Output: an image\*$", re.M)
_RASTER_TYPES = ("image/png", "image/jpeg", "image/gif")


def with_pictures(text: str, notebook: VirtualPath) -> str:
    """`text` with each picture as a `data:` image on the line that stood for it."""
    if notebook.getsize() > _MAX_NOTEBOOK or not _PLACE.search(text):
        return text
    try:
        cells = json.loads(to_text(notebook.getContent()))["cells"]
        outputs = [each.get("data") or {} for cell in cells for each in cell.get("outputs") or ()]
        urls = [_url(forms) for forms in outputs if any(k.startswith("image/") for k in forms)]
    except (ValueError, LookupError, TypeError, AttributeError):
        return text
    if len(urls) != len(_PLACE.findall(text)):
        return text
    urls.reverse()
    return _PLACE.sub(lambda place: f"![Output]({url})" if (url := urls.pop()) else place[0], text)


def _url(forms: dict[str, Any]) -> str | None:
    for kind in _RASTER_TYPES:
        if kind in forms:
            return f"data:{kind};base64,{re.sub(r'[^A-Za-z0-9+/=]', '', ''.join(forms[kind]))}"
    if svg := "".join(forms.get("image/svg+xml", "")):
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return None
