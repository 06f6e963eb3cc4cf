"""The authorization endpoint: the page on which a person lets a client act for them."""

from urllib.parse import urlsplit

from authlib.oauth2 import OAuth2Error
from sqlalchemy import Connection
from twisted.web.server import Request

from openlore.access.accounts.model import InvalidField
from openlore.access.credentials.oauth import FULL, READ
from openlore.access.credentials.oauth_clients import OAuthClient, redirect_target
from openlore.base.errors import Refusal
from openlore.web.oauth.addresses import AUTHORIZE, OAuthAddresses
from openlore.web.oauth.client_documents import ClientDocuments, is_document_url
from openlore.web.oauth.server import (
    AuthorizationServer,
    Consent,
    OAuthRequest,
    Parameters,
    scope_of,
)
from openlore.web.responses import redirect
from openlore.web.signin.addresses import form_target
from openlore.web.signin.browser_auth import SignedInRequest
from openlore.web.signin.forms import Form, FormResult
from openlore.web.signin.router import Page, PageRouter


class ConsentPage:
    """Shows and answers an authorization request, which stays in the query of the page's URL."""

    def __init__(self, router: PageRouter, addresses: OAuthAddresses) -> None:
        self._router = router
        self._addresses = addresses
        self._settings = router.web.settings.tokens
        reactor = router.web.sessions.reactor
        self._documents = ClientDocuments(reactor, self._settings.private_client_hosts)
        router.web.pages.add_package("openlore.web.oauth")

    def add_routes(self) -> None:
        self._router.route(AUTHORIZE, self._authorize)
        self._router.form(AUTHORIZE, self._answer, self._show, keep=True)

    async def _authorize(self, request: Request) -> bytes:
        """Refuse a bad client or redirect at once; report other errors only after sign-in."""
        principal = await self._router.auth.recognise(request)
        checked = await self._check(request, Consent(principal) if principal else None)
        viewer = await self._router.auth.require(request)
        if isinstance(checked, str):
            return redirect(request, checked, 303)
        return await self._router.render(viewer, _page(viewer, checked))

    async def _show(self, viewer: SignedInRequest) -> Page:
        checked = await self._check(viewer.request, Consent(viewer.principal))
        if isinstance(checked, str):
            raise Refusal("this authorization request is not valid; start again in the client")
        return _page(viewer, checked)

    async def _answer(self, viewer: SignedInRequest, form: Form) -> FormResult:
        consent = _consent(viewer, form) if form["decision"] == "allow" else None
        described = await self._described(viewer.request)
        asked = OAuthRequest(self._addresses.issuer, _parameters(viewer.request))

        def answer(connection: Connection) -> FormResult:
            server = self._server(connection, described)
            try:
                grant = server.get_consent_grant(asked, Consent(viewer.principal))
            except OAuth2Error as error:
                return FormResult("", _error_location(server, asked, error), audited=False)
            reply = server.create_authorization_response(asked, consent, grant)
            client = asked.client.record
            verb = "Connected" if consent else "Refused"
            notice = f"{verb} the client {client.name} ({client.id})."
            return FormResult(notice, reply.headers["Location"])

        return await self._router.database.write(answer)

    async def _check(self, request: Request, consent: Consent | None) -> OAuthClient | str:
        """The client of a valid request, or the URL that reports an error. Raises a `Refusal`."""
        described = await self._described(request)
        asked = OAuthRequest(self._addresses.issuer, _parameters(request))

        def check(connection: Connection) -> OAuthClient | str:
            server = self._server(connection, described)
            try:
                server.get_consent_grant(asked, consent)
            except OAuth2Error as error:
                return _error_location(server, asked, error)
            client: OAuthClient = asked.client.record
            return client

        return await self._router.database.read(check)

    async def _described(self, request: Request) -> OAuthClient | None:
        """The client, if its ID is the URL of a metadata document."""
        url = _parameters(request).client_id or ""
        if not is_document_url(url):
            return None
        if client := self._documents.cached(url):
            return client
        async with self._router.auth.attempt(request):
            try:
                return await self._documents.fetch(url)
            except Refusal as refusal:
                cause = f"the client's metadata document cannot be used: {refusal}"
                raise Refusal(f"{cause} (invalid_client)") from None

    def _server(self, connection: Connection, described: OAuthClient | None) -> AuthorizationServer:
        return AuthorizationServer(connection, self._addresses, self._settings, (), described)


def _parameters(request: Request) -> Parameters:
    return Parameters(request.uri.partition(b"?")[2])


def _error_location(server: AuthorizationServer, asked: OAuthRequest, error: OAuth2Error) -> str:
    """The redirect that reports `error`. Raises it as a `Refusal` if no redirect can be trusted."""
    if error.redirect_uri is None:
        raise Refusal(f"{error.description.rstrip('.')} ({error.error})")
    return server.handle_error_response(asked, error).headers["Location"]


def _page(viewer: SignedInRequest, client: OAuthClient) -> Page:
    parameters = _parameters(viewer.request)
    uri = parameters.redirect_uri or ""
    values = {
        "client": client,
        "publisher": urlsplit(client.id).hostname,
        "target": redirect_target(uri),
        "may_write": scope_of(parameters.scope) == FULL,
        "projects": viewer.workspace.readable,
        "capabilities": sorted(viewer.rights.capabilities),
        "action": viewer.request.uri.decode("latin-1"),
        # The policy binds every further redirect too, and a client's callback may make some.
        "forms_lead_to": f"https: http: {form_target(uri)}",
    }
    return Page("consent.html", values, at=None)


def _consent(viewer: SignedInRequest, form: Form) -> Consent:
    project_id = None
    if slug := form["project"]:
        joined = {project.slug: project.id for project in viewer.workspace.readable}
        if slug not in joined:
            raise InvalidField(f"you are not a member of a project {slug[:80]!r}", "project")
        project_id = joined[slug]
    scope = FULL if form["scope"] == FULL else READ
    with_capabilities = bool(form["capabilities"]) and scope == FULL and project_id is None
    return Consent(viewer.principal, scope, project_id, with_capabilities)
