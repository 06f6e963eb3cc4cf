"""An OIDC provider that checks PKCE, and issues whatever ID token a test asks of it."""

import base64
import hashlib
import json
import secrets
import threading
import time
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey


def new_key(name):
    return ECKey.generate_key("P-256", {"kid": name})


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = new_key("first")
        self.codes = {}
        self.broken = False
        #: What its discovery document says beside the usual, and how it wants the client's secret.
        self.metadata = {}
        self.secret_in_form = False
        self.config = f"oidc: {{issuer: '{self.url}', client_id: lore, client_secret: hush}}\n"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def token(self, **claims):
        """A signed token that lasts five minutes. A claim of None is left out."""
        claims = {"iss": self.url, "exp": int(time.time()) + 300} | claims
        claims = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode({"alg": "ES256", "kid": self.key.kid}, claims, self.key)

    def authorize(self, url, subject, sign=None, **changes):
        """The path of the callback. A change to None leaves that claim out."""
        asked = dict(parse_qsl(urlsplit(url).query))
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        claims = {"iss": self.url, "aud": "lore", "sub": subject, "nonce": asked["nonce"]}
        claims |= {"iat": int(time.time()), "exp": int(time.time()) + 300} | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        header = {"alg": "ES256", "kid": self.key.kid}
        token = sign(claims) if sign else jwt.encode(header, claims, self.key)
        code = secrets.token_hex(8)
        self.codes[code] = (asked, token)
        return "/auth/callback?" + urlencode({"code": code, "state": asked["state"]})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        if self.path.startswith("/authorize"):
            return self._authorize()
        if self.path == "/keys":
            return self._reply(200, {"keys": [self.server.key.as_dict(private=False)]})
        places = {"authorization_endpoint": f"{url}/authorize", "token_endpoint": f"{url}/token"}
        return self._reply(
            200, {"issuer": url, "jwks_uri": f"{url}/keys", **places} | self.server.metadata
        )

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, token = self.server.codes.pop(form["code"], ({}, None))
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        if self.server.broken:
            return self._reply(500, "down")
        if (
            base64.urlsafe_b64encode(digest).decode().rstrip("=") != asked.get("code_challenge")
            or form["redirect_uri"] != asked["redirect_uri"]
            or not self._has_secret(form)
        ):
            return self._reply(400, {"error": "invalid_grant"})
        return self._reply(200, {"id_token": token})

    def _authorize(self):
        """A page that asks for a subject, and then sends the browser back."""
        asked = dict(parse_qsl(urlsplit(self.path).query))
        if "sub" in asked:
            self.send_response(302)
            back = self.server.authorize(self.path, asked["sub"])
            self.send_header("Location", urljoin(asked["redirect_uri"], back))
            return self.end_headers()
        kept = (f'<input type=hidden name="{k}" value="{escape(v)}">' for k, v in asked.items())
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        page = f"<form>{''.join(kept)}<input name=sub placeholder=sub><button>Authorize</button>"
        return self.wfile.write(page.encode())

    def _has_secret(self, form):
        if self.server.secret_in_form:
            return (form.get("client_id"), form.get("client_secret")) == ("lore", "hush")
        return self.headers["Authorization"] == "Basic " + base64.b64encode(b"lore:hush").decode()

    def log_message(self, *arguments):
        pass

    def _reply(self, status, value):
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
