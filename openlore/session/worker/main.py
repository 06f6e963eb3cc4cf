"""The zygote's and the workers' main loops. The set-up comes on stdin, as a line of JSON."""

import gc
import json
import os
import pkgutil
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from openlore.base.children import scrubbed_environment
from openlore.base.config.limits import Limits
from openlore.commands.declare import Command
from openlore.commands.registry import added_commands, standard_commands
from openlore.documents import cache as text_form_cache
from openlore.session.worker.channel import Channel, DaemonGone
from openlore.session.worker.confine import limit_memory, restrict_files
from openlore.session.worker.environments import EnvironmentCache
from openlore.session.worker.frames import Frame, FrameType
from openlore.session.worker.jobs import JobRunner
from openlore.shell.recursion import FRAMES_PER_LEVEL

# jq can read the environment, and the rest of it names paths of the host.
_KEPT_VARIABLES = {"HOME", "LC_ALL", "TZ", "PYTHONUTF8"}


def load_commands(setup: dict[str, Any]) -> list[Command]:
    for reference, arguments in setup["commands"]:
        added_commands.extend(pkgutil.resolve_name(reference)(*arguments))
    return standard_commands() + added_commands


def warm_ups(setup: dict[str, Any], commands: Sequence[Command]) -> list[Callable[[], object]]:
    """The imports and set-up that each worker would otherwise repeat on first use."""
    imports = [partial(import_module, module) for module in setup["modules"]]
    return [*(command.warm_up for command in commands if command.warm_up), *imports]


def serve(connection: socket.socket, limits: Limits, commands: Sequence[Command]) -> None:
    """A worker's main loop: confine the process, then run jobs until the daemon hangs up."""
    channel = Channel(connection)
    try:
        readable = channel.expect(FrameType.SETUP).header
        limit_memory(limits.command_memory)
        confined = restrict_files(readable)
        channel.send(Frame(FrameType.HELLO, {"pid": os.getpid(), "confined": confined}))
        environments = EnvironmentCache(channel.request)
        while True:
            JobRunner(*channel.next_job(), channel, limits, commands, environments).run()
    except DaemonGone:
        return


def fork_on_demand(
    control: socket.socket,
    work: Callable[[socket.socket], None],
    to_do: list[Callable[[], object]],
) -> None:
    """Fork a worker for each socket that the daemon sends. `to_do` is done in between."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        while to_do and not select.select([control], [], [], 0)[0]:
            try:
                to_do.pop()()
            except Exception:
                traceback.print_exc()
        descriptors = socket.recv_fds(control, 1, 1)[1]
        if not descriptors:
            return
        # The collector never visits frozen objects, so their pages stay shared.
        gc.freeze()
        with socket.socket(fileno=descriptors[0]) as connection:
            try:
                if os.fork():
                    continue
            except OSError as error:
                print(f"cannot fork a worker: {error.strerror}", file=sys.stderr, flush=True)
                continue
            try:
                control.close()
                connection.setblocking(True)
                work(connection)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)


def main() -> None:
    """Run the zygote. The first argument is the descriptor of its control socket."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
    # Before the set-up is read: a daemon that is still starting has not sent it yet.
    standard_commands()
    gc.freeze()
    # Commands make tuples and lists by the thousand, and few cycles.
    gc.set_threshold(20_000)
    gc.enable()
    if not (line := sys.stdin.readline()):
        return
    setup = json.loads(line)
    for name in scrubbed_environment().keys() - _KEPT_VARIABLES:
        os.environ.pop(name, None)
    text_form_cache.shared.directory = setup.get("text_forms")
    limits = Limits(**setup["limits"])
    sys.setrecursionlimit(max(sys.getrecursionlimit(), limits.nesting * FRAMES_PER_LEVEL))
    commands = load_commands(setup)
    work = partial(serve, limits=limits, commands=commands)
    control = socket.socket(fileno=int(sys.argv[1]))
    control.setblocking(True)
    fork_on_demand(control, work, warm_ups(setup, commands))
    # The daemon is gone, perhaps killed; a worker stuck in C code would never notice.
    os.killpg(0, signal.SIGKILL)
