"""An OIDC provider that checks PKCE, and issues whatever ID token a test asks of it."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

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
        self.config = f"oidc: {{issuer: '{self.url}', client_id: lore, client_secret: hush}}\n"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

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
        if self.path == "/keys":
            return self._reply(200, {"keys": [self.server.key.as_dict(private=False)]})
        places = {"authorization_endpoint": f"{url}/authorize", "token_endpoint": f"{url}/token"}
        return self._reply(200, {"issuer": url, "jwks_uri": f"{url}/keys", **places})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, token = self.server.codes.pop(form["code"], ({}, None))
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        if self.server.broken:
            return self._reply(500, "down")
        if (
            base64.urlsafe_b64encode(digest).decode().rstrip("=") != asked.get("code_challenge")
            or form["redirect_uri"] != asked["redirect_uri"]
            or self.headers["Authorization"] != "Basic " + base64.b64encode(b"lore:hush").decode()
        ):
            return self._reply(400, {"error": "invalid_grant"})
        return self._reply(200, {"id_token": token})

    def log_message(self, *arguments):
        pass

    def _reply(self, status, value):
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
