"""What the reader shows, for programs. It only reads, so a browser's cookie counts too."""

import attrs
from klein import Klein
from twisted.web.server import Request

from openlore.web.context import CONTENT, Web
from openlore.web.locations import quoted
from openlore.web.reader.download import send_raw
from openlore.web.responses import HttpError, add_route, argument, send_json


@attrs.frozen
class FilesApi:
    """The `tree`, `file` and `raw` routes of the JSON API."""

    web: Web

    def add_routes(self, app: Klein) -> None:
        for handler in (self.tree, self.file, self.raw):
            add_route(app, f"{self.web.settings.api.path}/{handler.__name__}", handler)

    async def tree(self, request: Request) -> bytes:
        async with self.web.session(request) as session:
            found = await session.call(f"{CONTENT}:whole_tree", _path(request, "/"))
        return send_json(request, found)

    async def file(self, request: Request) -> bytes:
        async with self.web.session(request) as session:
            found = await session.call(f"{CONTENT}:file_record", _path(request))
        raw_url = f"{self.web.settings.api.path}/raw?path={quoted(found['path'])}"
        return send_json(request, found | {"rawUrl": raw_url})

    async def raw(self, request: Request) -> bytes:
        return await send_raw(self.web, request, _path(request))


def _path(request: Request, default: str = "") -> str:
    path = argument(request, "path") or default
    if not path:
        raise HttpError(400, "Name a file with ?path=.")
    return "/" + path.lstrip("/")
