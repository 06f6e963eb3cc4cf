"""The licences of the software that is running, for anybody."""

from typing import TYPE_CHECKING

import attrs
from klein import Klein
from twisted.internet.threads import deferToThreadPool
from twisted.web.server import Request

from openlore.web.context import Web
from openlore.web.responses import HttpError, add_route, send_text

if TYPE_CHECKING:
    from openlore.base.notices import Notice


@attrs.frozen
class Legal:
    """The pages at /legal."""

    web: Web

    def add_routes(self, app: Klein) -> None:
        add_route(app, "/legal", self.index)
        add_route(app, "/legal/", self.index)
        add_route(app, "/legal/THIRD_PARTY_NOTICES.md", self.everything)
        add_route(app, "/legal/licenses/<name>", self.licence)

    async def index(self, request: Request) -> bytes:
        return self.web.pages.render(request, "legal.html", notices=await self._notices())

    async def everything(self, request: Request) -> bytes:
        notices = await self._notices()
        from openlore.base.notices import as_markdown

        return send_text(request, as_markdown(notices))

    async def licence(self, request: Request, name: str) -> bytes:
        for notice in await self._notices():
            if notice.name == name and notice.texts:
                parts = (f"==> {file} <==\n\n{text}" for file, text in notice.texts.items())
                return send_text(request, "\n\n".join(parts))
        raise HttpError(404, "There is no such licence text.")

    async def _notices(self) -> list["Notice"]:
        reactor = self.web.sessions.reactor
        found: list[Notice] = await deferToThreadPool(reactor, reactor.getThreadPool(), _read)
        return found


def _read() -> list["Notice"]:
    # Imported here: the metadata libraries would slow every start.
    from openlore.base.notices import all_notices

    return all_notices()
