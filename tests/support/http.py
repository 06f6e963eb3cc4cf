"""Plain HTTP requests to a test daemon, with nothing corrected or followed on the way."""

import json
from http.client import HTTPConnection, HTTPMessage

from attrs import frozen


@frozen
class Response:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


def fetch(daemon, path, body=None, *, method=None, headers=None):
    """GET, or POST if there is a body. A dict or a list is sent as JSON."""
    headers = dict(headers or {})
    if isinstance(body, dict | list):
        body = json.dumps(body).encode()
        headers.setdefault("Content-Type", "application/json")
    connection = HTTPConnection("127.0.0.1", daemon.http_port, timeout=60)
    try:
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
    finally:
        connection.close()
