"""Add a command and a source of files: python extend.py FOLDER SSH_PORT HTTP_PORT"""

import errno
import os
import sys

import openlore

TICKETS = {101: "Login fails after a password reset", 102: "Export is slow"}


@openlore.command(
    "reading-time",
    "Estimate the minutes that each file takes to read.",
    "[OPTION]... [FILE]...",
    [openlore.Option("-f, --fast", "assume 400 words a minute, not 200")],
)
def reading_time(context: openlore.Context) -> None:
    pace = 400 if context.options.has("fast") else 200
    for name, reader in context.inputs():
        words = sum(len(line.split()) for line in reader.lines())
        context.print(f"{words / pace:.1f} {name}")


class Tickets(openlore.Source):
    """A file for each ticket. It is read in the server's process, so it could query a database."""

    def list(self, path: str) -> dict[str, openlore.Kind]:
        return {f"{number}.md": openlore.Kind.FILE for number in TICKETS}

    def stat(self, path: str) -> openlore.Stat:
        if not path:
            return openlore.Stat(openlore.Kind.DIRECTORY)
        return openlore.Stat(openlore.Kind.FILE, len(self._content(path)))

    def open(self, path: str) -> openlore.Reader:
        return openlore.BytesReader(self._content(path))

    def _content(self, path: str) -> bytes:
        if path not in self.list(""):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        return f"# {TICKETS[int(path.removesuffix('.md'))]}\n".encode()


folder, port, http_port = sys.argv[1:]
openlore.Server(
    folder,
    port=int(port),
    http_port=int(http_port),
    commands=[reading_time],
    sources={"/tickets": Tickets()},
).run()
