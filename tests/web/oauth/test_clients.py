"""Redirect URIs, and clients that are known by the URL of a metadata document."""

import pytest

from openlore.access.credentials.oauth_clients import OAuthClient as Record
from openlore.access.credentials.oauth_clients import redirect_target
from openlore.base.config.hosts import is_public
from openlore.web.oauth.client_documents import is_document_url
from support.oauth import OAuthClient, run_as
from support.people import words


@pytest.mark.parametrize(
    "uri, host",
    [
        ("https://claude.ai/api/mcp/auth_callback", "claude.ai"),
        ("https://chatgpt.com/connector/oauth/a_B-1?x=y", "chatgpt.com"),
        ("http://127.0.0.1:33418", "127.0.0.1"),
        ("http://[::1]/callback", "[::1]"),
        ("cursor://anysphere.cursor-mcp/oauth/callback", "cursor://"),
        ("com.example.app:/callback", "com.example.app://"),
        ("http://client.example/", None),
        ("http://localhost.client.example/", None),
        ("http://localhost:1@client.example/", None),
        ("https://claude.ai@client.example/", None),
        ("https://claude.ai\\.client.example/", None),
        ("https://client.example/#fragment", None),
        ("https://client.example/\r\nHeader: x", None),
        ("https://clаude.ai/", None),
        ("javascript:alert(1)", None),
        ("JavaScript:alert(1)", None),
        ("data:text/html,x", None),
        ("/relative", None),
    ],
)
def test_which_redirects_can_be_registered(uri, host):
    target = redirect_target(uri)
    assert (target and target.host) == host


def test_only_a_loopback_redirect_may_change_its_port():
    client = Record("id", "name", ["http://127.0.0.1:1/back", "https://client.example/back"])
    assert client.allows_redirect("http://127.0.0.1:2/back")
    assert client.allows_redirect("http://127.0.0.1/back")
    for other in (
        "http://127.0.0.1:2/",
        "http://localhost:1/back",
        "https://client.example:2/back",
    ):
        assert not client.allows_redirect(other)


def test_which_addresses_are_public():
    """These are only classified. Nothing connects to them."""
    private = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1"
    private += (
        " 255.255.255.255 :: ::1 fe80::1%1 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1"
    )
    private += " 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1"
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"]))


def test_which_client_ids_are_documents():
    assert is_document_url("https://claude.ai/oauth/claude-code-client-metadata")
    for other in ("http://a.example/c", "https://a.example", "https://a.example/", "olc_1"):
        assert not is_document_url(other)
    for other in ("https://u@a.example/c", "https://a.example/c#f", "https://a.example/../c"):
        assert not is_document_url(other)


def test_a_client_is_known_by_its_document_which_is_read_once(office, mia, documents):
    prefers_jwt = {"token_endpoint_auth_method": "private_key_jwt"}
    prefers_jwt["token_endpoint_auth_methods_supported"] = ["private_key_jwt", "none"]
    client, before = OAuthClient(office, documents.publish(**prefers_jwt)), documents.connections
    assert "Atlas, as published by localhost" in words(mia.get(client.request()))
    tokens = client.refresh(client.connect(mia)).json
    assert run_as(office, tokens["access_token"], "whoami").json["stdout"] == "mia\n"
    assert documents.connections == before + 1
    assert mia.get(client.request(redirect_uri="https://elsewhere.example/")).status == 400


def test_a_document_that_must_not_be_stored_is_read_each_time(office, mia, documents):
    client = OAuthClient(office, documents.publish(headers={"Cache-Control": "no-store"}))
    before = documents.connections
    assert [mia.get(client.request()).status for _ in range(2)] == [200, 200]
    assert documents.connections == before + 2


def test_a_private_address_is_not_connected_to(office, mia, documents):
    client, before = OAuthClient(office, documents.publish("127.0.0.1")), documents.connections
    answer = mia.get(client.request())
    assert (answer.status, documents.connections) == (400, before)
    assert "127.0.0.1 is not a public address (invalid_client)" in words(answer)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"client_id": "https://claude.ai/client.json"}, "not its own URL"),
        ({"client_name": None}, "no client_name"),
        ({"redirect_uris": ["javascript:alert(1)"]}, "a redirect URI must be"),
        ({"token_endpoint_auth_method": "client_secret_basic"}, "method none"),
        ({"padding": "x" * 17_000}, "is over 16384 bytes"),
        ({"status": 404}, "answered 404"),
        ({"status": 302, "headers": {"Location": "/elsewhere.json"}}, "answered 302"),
    ],
)
def test_a_bad_document_is_refused(office, mia, documents, change, cause):
    answer = mia.get(OAuthClient(office, documents.publish(**change)).request())
    assert answer.status == 400
    assert cause in words(answer) and "invalid_client" in words(answer)
