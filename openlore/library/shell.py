"""The shell alone, in the calling thread."""

from typing import Any, Unpack

from attrs import frozen

from openlore.access.policy.docsets import AccessLevel, DocsetGrant
from openlore.access.policy.layout import Layout
from openlore.access.policy.model import open_policy
from openlore.base.config.limits import LimitExceeded, Limits
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.base.text import decode, encode
from openlore.commands.registry import Registry, standard_commands
from openlore.library.options import Options, PathLike, settings_from, sources_from
from openlore.shell import interpret
from openlore.shell.call import Host, ServerInfo, Streams
from openlore.vfs.memory import MemorySource
from openlore.vfs.source import Mount
from openlore.vfs.streams import BufferWriter, BytesReader
from openlore.vfs.view import View


@frozen
class Result:
    """The outcome of a script. Bytes that are not UTF-8 are kept, as by "surrogateescape"."""

    stdout: str
    stderr: str
    exit_code: int


class Shell:
    """A read-only shell. Its directory, variables, functions and /tmp last between runs.

    There is no worker, and so no limit on time or memory: give hostile input to a server.
    """

    def __init__(self, folder: PathLike | None = None, **options: Unpack[Options]) -> None:
        settings = settings_from(folder, options, readonly=True)
        _refuse_what_needs_a_server(settings)
        layout = Layout(settings)
        policy = open_policy(layout)
        holdings = [DocsetGrant(docset, AccessLevel.READ) for docset in policy.docsets.values()]
        mounts = [each.open() for each in layout.mounts(holdings, ())]
        mounts += [Mount(at, source) for at, source in sources_from(options).items()]
        self._limits = settings.limits
        self._view = View(mounts, scratch=MemorySource(self._reserve), limits=self._limits)
        self._commands = Registry([*standard_commands(), *options.get("commands", ())])
        self._facts = ServerInfo(jq_engine=settings.jq_engine)
        self._home = policy.default_cwd if self._view.is_directory(policy.default_cwd) else "/"
        self._state: dict[str, Any] | None = None

    def run(self, script: str, stdin: str | bytes = b"") -> Result:
        shell = interpret.Shell(
            self._view,
            self._commands,
            Host(self._facts, self._limits),
            cwd=self._home,
            variables={"HOME": self._home},
            state=self._state,
        )
        stdout, stderr = _Output(self._limits), _Output(self._limits)
        reader = BytesReader(encode(stdin) if isinstance(stdin, str) else stdin)
        streams = Streams.standard(reader, stdout, stderr)
        complaint = ""
        try:
            status = shell.finish(streams, shell.run(script, streams))
            self._state = shell.save()
        except LimitExceeded as error:
            status, complaint = error.status, f"openlore: {error.message}\n"
        return Result(decode(stdout.value()), decode(stderr.value()) + complaint, status)

    def _reserve(self, total: int) -> None:
        if total > self._limits.tmp_size:
            raise self._limits.exceeded("tmp_size")


def _refuse_what_needs_a_server(settings: Settings) -> None:
    """Raise `ConfigError` for a setting that limits reading, and that only a server can honour."""
    needs = {
        "auth_file (lore.json)": settings.auth_file,
        "a pre_read hook": settings.hooks.pre_read or settings.shellexec.pre_read,
        "database": settings.database,
        "sources": settings.sources,
    }
    for name in (name for name, is_set in needs.items() if is_set):
        raise ConfigError(f"Shell cannot honour {name}; use Server or McpServer, or another config")


class _Output(BufferWriter):
    def __init__(self, limits: Limits) -> None:
        super().__init__()
        self._limits = limits
        self._size = 0

    def write(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > self._limits.held_output:
            raise self._limits.exceeded("held_output")
        super().write(data)
