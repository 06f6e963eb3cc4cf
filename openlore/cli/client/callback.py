"""The loopback listener that the browser is sent back to."""

import hmac
import queue
import secrets
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from openlore.base.errors import ConfigError

_PAGE = """<!doctype html><meta charset="utf-8"><title>OpenLore</title>
<body style="font: 16px system-ui; margin: 20vh auto; max-width: 30em; color-scheme: light dark">
<h1>{}</h1><p>{}</p>"""


class Callback(ThreadingTCPServer):
    """Receives a login's code. It is threaded, since a browser opens connections that stay idle."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.state = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/callback"
        self.answers: queue.Queue[dict[str, str]] = queue.Queue()

    def wait_for_code(self, seconds: float) -> str:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        try:
            answer = self.answers.get(timeout=seconds)
        except queue.Empty:
            raise ConfigError("nobody approved the login in time; run it again") from None
        finally:
            self.shutdown()
        if "code" not in answer:
            raise ConfigError("the login was denied in the browser")
        return answer["code"]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Stay silent when a browser hangs up."""


class _Handler(BaseHTTPRequestHandler):
    server: Callback
    timeout = 30

    def do_GET(self) -> None:
        answer = dict(parse_qsl(urlsplit(self.path).query))
        if not hmac.compare_digest(answer.get("state", "").encode(), self.server.state.encode()):
            self._reply(
                400, "Not this login", "This address is not from the login that is waiting."
            )
            return
        try:
            verdict = "Login approved" if "code" in answer else "Login denied"
            self._reply(200, verdict, "You can close this tab and go back to the terminal.")
        finally:
            self.server.answers.put(answer)

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since the address holds the code."""

    def _reply(self, status: int, title: str, text: str) -> None:
        page = _PAGE.format(title, text).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(page)
