"""A web server on loopback for a folder, which records requests and can misbehave."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    extensions_map = {".md": "text/markdown", ".gz": "application/gzip"}

    def do_GET(self):
        site = self.server.site
        site.headers[self.path] = dict(self.headers)
        answer = site.answers.get(self.path) or site.answers.get("*")
        answer = answer(self) if callable(answer) else answer
        if answer is None:
            return super().do_GET()
        status, headers, body = answer
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
        return None

    def log_request(self, code="-", size="-"):
        self.server.site.requests.append((self.path, int(code)))

    def log_message(self, *arguments):
        pass


class Site:
    """`answers` maps a path, or "*", to (status, headers, body), or to a function that gives that.

    Where there is no answer, or it is None, the folder's file is served.
    """

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.answers, self.requests, self.headers = {}, [], {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self._server.site = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def paths(self, status=None):
        """What was requested, in order; with `status`, only what got that."""
        return [path for path, code in self.requests if status in (None, code)]
