"""Every limit, with its default and the message given when it is hit."""

from typing import Any

from attrs import field, fields_dict, frozen

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

TIMED_OUT = 124


def seconds(default: float, about: str = "") -> Any:
    """A field that the config file may write as `30`, `30s`, `5m` or `24h`."""
    return field(default=default, metadata={"unit": "seconds", "about": about})


def size(default: int | None, about: str = "") -> Any:
    """A field that the config file may write as `65536`, `64KiB` or `40KB`."""
    return field(default=default, metadata={"unit": "bytes", "about": about})


def count(default: int, about: str = "") -> Any:
    return field(default=default, metadata={"unit": "count", "about": about})


class LimitExceeded(BaseException):
    """Ends the whole command line. Not an `Exception`, so that no command swallows it."""

    def __init__(self, limit: str, message: str) -> None:
        super().__init__(message)
        self.limit = limit
        self.message = message

    @property
    def status(self) -> int:
        return TIMED_OUT if self.limit in ("command_time", "client_wait", "crowded_time") else 1


@frozen
class Limits:
    command_time: float = seconds(30, "time for one command")
    command_memory: int = size(512 * MIB, "memory for one command")
    client_wait: float = seconds(60, "waiting for the client")
    command_size: int = size(8 * MIB, "size of a command")
    file_size: int = size(8 * MIB, "size of a written file")
    http_body: int = size(8 * MIB, "size of an HTTP body")
    nesting: int = count(100, "nesting depth")
    shell_tasks: int = count(1024, "pipeline stages and jobs of one command")
    tmp_size: int = size(64 * MIB, "space in /tmp")
    tmp_total: int = size(GIB, "space in /tmp for all sessions")
    output_size: int = size(GIB, "output of one command")
    # None leaves it to the protocol: 40 KB for MCP, off elsewhere. Zero turns it off everywhere.
    output_budget: int | None = size(None, "output shown for one command")
    connections: int = count(2048, "open connections")
    connections_per_address: int = count(128, "open connections from one address")
    connection_rate: int = count(1200, "new connections a minute from one address")
    command_rate: int = count(3000, "commands a minute from one address")
    request_rate: int = count(3000, "HTTP requests a minute from one address")
    packet_size: int = size(256 * KIB, "size of an SSH or SFTP packet")
    channels: int = count(128, "sessions on one SSH connection")
    sftp_handles: int = count(256, "open files and directories on one SSH connection")
    auth_time: float = seconds(30, "time to log in")
    login_attempts: int = count(30, "sign-in attempts a minute from one address")
    new_sessions: int = count(600, "SSH sessions a minute from one token")
    idle_time: float = seconds(30 * 60, "idle time of a shell")
    held_output: int = size(32 * MIB, "output returned in one reply")
    shell_state: int = size(16 * MIB, "variables kept by an interactive shell")
    queue_time: float = seconds(30, "waiting for a worker")
    backlog_time: float = seconds(5, "wait of a client's earlier commands")
    crowded_time: float = seconds(5, "time for one command while others lack a worker")
    pending_requests: int = count(200, "requests that one proposer has pending")
    job_time: float = seconds(600, "time for one job")
    queued_jobs: int = count(64, "jobs waiting to run")
    drain_time: float = seconds(15, "time for running commands at shutdown")
    held_total: int = size(GIB, "output of all replies that are being sent")
    account_storage: int = size(20 * GIB, "storage for one account")
    project_storage: int = size(10 * GIB, "storage for one project")
    free_space: int = size(256 * MIB, "free disk space that writes must leave")
    change_size: int = size(128 * MIB, "content of one change")
    source_pages: int = count(20_000, "pages of one site")
    source_page_size: int = size(32 * MIB, "size of one page of a site")
    source_size: int = size(2 * GIB, "bytes fetched or unpacked for one source")
    source_time: float = seconds(3600, "time to fetch one source")
    workers: int = count(128, "commands running at once")
    queued_commands: int = count(4096, "commands waiting for a worker")

    def message(self, name: str) -> str:
        metadata = fields_dict(Limits)[name].metadata
        amount = _amount(getattr(self, name), metadata["unit"])
        return f"limit exceeded: {metadata['about']} (limits.{name} is {amount})"

    def exceeded(self, name: str) -> LimitExceeded:
        return LimitExceeded(name, self.message(name))


def _amount(value: float, unit: str) -> str:
    if unit == "seconds":
        return f"{value:g} s"
    if unit == "count":
        return str(value)
    for factor, suffix in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if value >= factor and value % factor == 0:
            return f"{int(value // factor)} {suffix}"
    return f"{value} bytes"
