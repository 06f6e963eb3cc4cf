"""An OAuth client made of plain HTTP requests, and a host for client metadata documents."""

import json
import secrets
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge

from support.http import fetch
from support.people import field
from support.programs import require

CALLBACK = "https://client.example/callback"


def post_form(daemon, path, headers=None, **fields):
    """A field of None is left out."""
    body = urlencode({name: value for name, value in fields.items() if value is not None})
    return fetch(daemon, path, body.encode(), headers=headers)


def redirected(response):
    """The parameters of the redirect that a response is."""
    assert response.status == 303, response.text
    return dict(parse_qsl(urlsplit(response.headers["Location"]).query))


def run_as(daemon, token, command):
    """The response of the JSON API to a command."""
    bearer = {"Authorization": f"Bearer {token}"}
    return fetch(daemon, "/api/shell", {"command": command}, headers=bearer)


class OAuthClient:
    """Registers itself, unless it is given a `client_id`."""

    def __init__(self, daemon, client_id=None, **metadata):
        self.daemon, self.verifier = daemon, secrets.token_urlsafe(48)
        if client_id is None:
            metadata = {"client_name": "Notebook", "redirect_uris": [CALLBACK], **metadata}
            self.registration = fetch(daemon, "/register", metadata).json
        self.id = client_id or self.registration["client_id"]

    def request(self, **changes):
        """The path of an authorization request. A change to None leaves that parameter out."""
        query = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "state": "the state",
            "code_challenge": create_s256_code_challenge(self.verifier),
            "code_challenge_method": "S256",
        } | changes
        return "/authorize?" + urlencode({k: v for k, v in query.items() if v is not None})

    def consent(self, person, path=None, **choices):
        """The parameters with which the person is sent back."""
        path = path or self.request()
        choices = {"decision": "allow", "scope": "full", **choices}
        return redirected(person.post(path, csrf=field(person.get(path), "csrf"), **choices))

    def exchange(self, code, **changes):
        fields = {"code": code, "redirect_uri": CALLBACK, "code_verifier": self.verifier}
        return self.token("authorization_code", **fields | changes)

    def refresh(self, tokens, **changes):
        return self.token("refresh_token", refresh_token=tokens["refresh_token"], **changes)

    def token(self, grant_type, **fields):
        fields = {"client_id": self.id, **fields}
        return post_form(self.daemon, "/oauth/token", grant_type=grant_type, **fields)

    def connect(self, person, **choices):
        """The token response of a whole flow."""
        response = self.exchange(self.consent(person, **choices)["code"])
        assert response.status == 200, response.text
        return response.json


class DocumentHost(ThreadingHTTPServer):
    """Serves JSON over HTTPS on loopback. A client must trust the file `certificate`."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.certificate, key = folder / "documents.pem", folder / "documents.key"
        line = "req -x509 -newkey ed25519 -nodes -subj /CN=localhost"
        line += " -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
        command = [require("openssl"), *line.split(), "-keyout", key, "-out", self.certificate]
        subprocess.run(command, check=True, capture_output=True)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(self.certificate, key)
        self.replies, self.connections = {}, 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def get_request(self):
        connection, address = super().get_request()
        self.connections += 1
        return self._tls.wrap_socket(connection, server_side=True), address

    def publish(self, host="localhost", status=200, headers=None, **changes):
        """Serve a new client's document, and return its URL."""
        path = f"/{secrets.token_hex(4)}.json"
        url = f"https://{host}:{self.server_port}{path}"
        document = {"client_id": url, "client_name": "Atlas", "redirect_uris": [CALLBACK]} | changes
        self.replies[path] = (status, headers or {}, json.dumps(document).encode())
        return url


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, data = self.server.replies[self.path]
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
