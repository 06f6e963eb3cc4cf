"""The whole flow, with the official Python SDK's OAuth client and Chromium."""

import asyncio
import queue
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp.client.oauth import BrowserAuth, ServerSettings
from playwright.sync_api import expect

from mcp import Client
from openlore.db.account_schema import oauth_tokens
from support.authenticator import plug_in_authenticator
from support.axe import serious_findings
from support.daemon import free_ports
from support.office import expire
from support.people import invitation

pytestmark = pytest.mark.browser


async def use_server(office, urls, **options):
    """Run two commands, between which the access token expires."""

    async def open_url(url):
        urls.put(url)

    auth = BrowserAuth("Notebook", open_url=open_url, **options)
    async with asyncio.timeout(90), Client(f"{office.url}/mcp/signin", auth=auth) as client:
        first = await client.call_tool("shell", {"command": "whoami; ls /projects"})
        expire(office, oauth_tokens)
        second = await client.call_tool("shell", {"command": "touch /projects/web/tasks/sdk.md"})
    return first.structured_content["stdout"], second.structured_content["exit_code"]


@pytest.mark.parametrize("name", ["Notebook", "Atlas"], ids=["registered", "document"])
def test_the_sdk_connects_through_a_passkey_and_the_consent_page(browser, office, documents, name):
    options, urls = {}, queue.Queue()
    if name == "Atlas":
        uri = f"http://127.0.0.1:{free_ports(1)[0]}/callback"
        fixed = ServerSettings(redirect_uri=uri, allow_fixed_redirect_uri=True)
        options["server_settings"] = {f"{office.url}/mcp/signin": fixed}
        options["client_metadata_url"] = documents.publish(
            redirect_uris=["http://127.0.0.1/callback"]
        )
    with browser.new_context() as context, ThreadPoolExecutor() as pool:
        page = context.new_page()
        plug_in_authenticator(page)
        page.goto(invitation(office))
        page.get_by_role("button", name="Create a passkey").click()
        page.wait_for_url("**/lore/**")
        context.clear_cookies()

        # Playwright has this thread's event loop.
        result = pool.submit(asyncio.run, use_server(office, urls, **options))
        result.add_done_callback(lambda done: urls.put(done.exception()))
        url = urls.get()
        assert isinstance(url, str), result.result()
        page.goto(url)
        page.get_by_role("button", name="Sign in with a passkey").click()
        expect(page.get_by_role("heading", name=f"Connect {name}?")).to_be_visible(timeout=30_000)
        assert serious_findings(page) == []
        page.get_by_label("Only read").check()
        page.get_by_label("Where").select_option("web")
        page.get_by_role("button", name="Allow").click()
        assert result.result() == ("owner\nweb\n", 1)
