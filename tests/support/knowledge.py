"""A developer's machine with its own folders, real git repositories, and stand-in HTTP services."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

from click.testing import CliRunner

from openlore.cli.knowledge.commands import command
from openlore.knowledge.config import config_at
from openlore.knowledge.config_edits import editing, register
from openlore.knowledge.levels import find_level
from openlore.knowledge.scope import open_project
from openlore.knowledge.search import search
from openlore.knowledge.sync import sync
from openlore.knowledge.words import all_words
from openlore.knowledge.writing import Writer
from support.daemon import wait_until

LORE = [sys.executable, "-m", "openlore.cli.knowledge"]
LOCK = "---\nlock: true\n---\n"


def git(folder, *words, input=None):
    done = subprocess.run(["git", "-C", folder, *words], input=input, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def isolate(patch, home):
    """Keep this process and its children away from the developer's files and tokens."""
    for name in list(os.environ):
        if name.startswith(("LORE_", "GIT_CONFIG", "GH_", "GITHUB_", "GITEA_", "CLAUDE_")):
            patch.delenv(name)
    for kind in ("CONFIG", "DATA", "CACHE", "STATE"):
        patch.setenv(f"LORE_{kind}_DIR", str(home / kind.lower()))
    (home / "gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")
    patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    patch.setenv("OPENLORE_SEARCH_MODEL", "off")
    machine = Machine(home)
    machine.configure(sync={"auto_sync": False})
    return machine


class Repository:
    """Its maintainer works in it directly; proposals arrive as branches."""

    def __init__(self, path, files):
        self.path = path
        path.mkdir(parents=True)
        git(path, "init", "-q", "--template=", "-b", "main")
        self.commit(files)

    def commit(self, files):
        """A file set to None is removed."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content.encode() if isinstance(content, str) else content)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change the knowledge")

    def git(self, *words):
        return git(self.path, *words)

    @property
    def proposals(self):
        return self.git("branch", "--list", "--format=%(refname:short)", "lore/*").split()

    def merge(self, branch):
        self.git("merge", "-q", "--no-ff", "-m", "Merge a proposal", branch)


class Machine:
    def __init__(self, home):
        self.home = home

    def configure(self, **sections):
        with editing(None) as inner:
            for name, values in sections.items():
                inner.setdefault(name, {}).update(values)

    def repository(self, name, files=None):
        return Repository(self.home / "repositories" / name, files or {})

    def project(self, name="project", **levels):
        """Each level is a `Repository`, an address, or the files of a new repository."""
        root = self.home / name
        root.mkdir()
        repositories = {
            level: self.repository(level, given) if isinstance(given, dict) else given
            for level, given in levels.items()
        }
        with editing(str(root)) as inner:
            inner["hierarchy"] = [
                {"level": number, "name": level, "repo": str(getattr(each, "path", each))}
                for number, (level, each) in enumerate(repositories.items(), 1)
            ]
        register(str(root))
        return Workplace(root, repositories)

    def state(self, name):
        path = self.home / "state" / name
        return path.read_text() if path.exists() else ""


class Workplace:
    """A project. Each call opens it afresh, as a command would."""

    def __init__(self, root, repositories=None):
        self.root = Path(root)
        self.repositories = repositories or {}

    def __getitem__(self, level):
        return self.repositories[level]

    def open(self):
        return open_project(config_at(str(self.root)))

    def sync(self, force=True):
        with self.open() as project:
            return sync(project, force=force)

    def synced(self):
        assert self.sync().errors == []
        return self

    def store(self, key, value, level=0, tags=None, **options):
        with self.open() as project:
            level = find_level(project.config.levels, level)
            return Writer(project, "test").store(level, key, value, tags, **options)

    def negate(self, key, reason, level=0):
        with self.open() as project:
            level = find_level(project.config.levels, level)
            return Writer(project, "test").negate(level, key, reason)

    def search(self, topic, limit=10):
        with self.open() as project:
            return search(project, topic, limit)

    def keys(self, topic):
        return [each.entry.key for each in self.search(topic).found]

    def resolve(self, key):
        with self.open() as project:
            return project.scope.resolve(key)

    def winner(self, key):
        winner = self.resolve(key).winner
        return winner and (winner.level.name, winner.entry.value)

    def history(self, key, level=0):
        with self.open() as project:
            return project.scope.history(key, find_level(project.config.levels, level))

    def lore(self, *words, **options):
        """The command, in this process."""
        with contextlib.chdir(self.root):
            return CliRunner().invoke(command, words, catch_exceptions=False, **options)

    def hook(self, name, event, program=LORE):
        if isinstance(event, dict):
            common = {"session_id": "abc-123", "transcript_path": "", "cwd": str(self.root)}
            event = json.dumps(common | event).encode()
        run = [*program, "hook", name]
        done = subprocess.run(run, input=event, capture_output=True, cwd=self.root, timeout=60)
        assert done.returncode == 0
        return done.stdout.decode()


@contextlib.contextmanager
def dashboard(project):
    """The real command, on a free port. `link` is the path of its one-time link."""
    run = [*LORE, "dashboard", "--port", "0"]
    with subprocess.Popen(run, cwd=project.root, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = urlsplit(process.stdout.readline().split()[-1])
            url, path = f"http://{link.netloc}", f"{link.path}?{link.query}"
            yield SimpleNamespace(http_port=link.port, url=url, link=path)
        finally:
            process.terminate()


@contextlib.contextmanager
def serving(command, port, log, **options):
    """Run a server until the block ends, with whatever it started. It listens on `port`."""

    def listens():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        wait_until(listens, seconds=90)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def http_service(answer):
    """`answer(request)` gives a status, a body and perhaps headers. Yields the server."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.json = json.loads(data) if data else None
            server.requests.append(self)
            status, body, *headers = answer(self)
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **dict(*headers)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = respond

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class StandInModel:
    """Speaks both protocols. It embeds a bag of words, and knows a few synonyms."""

    SYNONYMS = {"automobile": "car", "vehicle": "car", "datastore": "database"}

    def __init__(self):
        self.size = 256
        self.reply = ""
        #: If set, a function that answers in its place, or gives None.
        self.fault = None
        self.embedded = []
        self.prompts = []

    def vector(self, text):
        vector = [0.0] * self.size
        for word in all_words(text):
            vector[zlib.crc32(self.SYNONYMS.get(word, word).encode()) % self.size] += 1
        return vector

    def __call__(self, request):
        if self.fault and (answer := self.fault(request)):
            return answer
        body = request.json
        if "input" in body:
            self.embedded += body["input"]
            vectors = [self.vector(text) for text in body["input"]]
            items = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
            shapes = {
                "/api/embed": {"embeddings": vectors},
                "/v1/embeddings": {"data": items[::-1]},
            }
        else:
            self.prompts.append(body.get("prompt") or body["messages"][0]["content"])
            text = self.reply if isinstance(self.reply, str) else json.dumps(self.reply)
            shapes = {
                "/api/generate": {"response": text},
                "/v1/chat/completions": {"choices": [{"message": {"content": text}}]},
            }
        return 200, shapes[request.path]


def write_transcript(path, *turns):
    """In Claude Code's form. Each turn is a role and its content."""
    records = [{"type": "file-history-snapshot", "snapshot": {}}]
    for role, content in turns:
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        message = {"role": role, "content": content if role == "user" else blocks}
        records.append({"type": role, "isSidechain": False, "message": message})
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return str(path)
