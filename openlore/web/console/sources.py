"""The ingested sources that a person reads, with the state of each."""

from attrs import frozen

from openlore.base.provenance import ListSources
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.router import Page, PageRouter


@frozen
class SourcesPage:
    """`/sources`."""

    router: PageRouter

    def add_routes(self) -> None:
        self.router.page("/sources", self.show)

    async def show(self, viewer: SignedInRequest) -> Page:
        with self.router.web.sessions.open(viewer.caller) as session:
            return Page("sources.html", {"sources": await session.request(ListSources())})
