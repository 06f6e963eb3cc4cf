"""Prints everything that users may come to rely on, a line for each."""

import contextlib
import inspect
import json
import subprocess
import sys
import tempfile
import typing
from pathlib import Path
from unittest import mock

import attrs
import click
from klein import Klein

sys.path.insert(0, str(Path(__file__).parent.parent))


from twisted.internet import reactor

import openlore
from openlore.base.config.loader import load_settings
from openlore.base.config.settings import Settings
from openlore.base.config.yaml_file import fields_by_key
from openlore.cli import main as cli
from openlore.commands.registry import standard_commands
from openlore.knowledge.config import KEYS
from openlore.library.options import Options
from openlore.tap import build_server
from support.daemon import OPENLORE, free_ports

_GREETING = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "list"}}


def library():
    for name in openlore.__all__:
        value = getattr(openlore, name)
        members = {name: value}
        if inspect.isclass(value):
            own = (each for each in vars(value) if each == "__init__" or each[0] != "_")
            members |= {f"{name}.{each}": getattr(value, each) for each in own}
        for label, member in members.items():
            is_ours = inspect.isfunction(member) and member.__module__.startswith("openlore")
            parameters = f"({', '.join(inspect.signature(member).parameters)})" if is_ours else ""
            yield f"library {label}{parameters}"
    yield from (f"library keyword {name}" for name in Options.__annotations__)


def command_line(command=cli._openlore, name="openlore"):
    flags = (flag for each in command.params for flag in (*each.opts, *each.secondary_opts))
    yield " ".join(["cli", name, *sorted(flag for flag in flags if flag[0] == "-")])
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            yield from command_line(command.get_command(context, each), f"{name} {each}")


def config_keys(section=Settings, prefix=""):
    for name, field in fields_by_key(section).items():
        inner = [each for each in (field.type, *typing.get_args(field.type)) if attrs.has(each)]
        yield from config_keys(inner[0], f"{prefix}{name}.") if inner else [f"{prefix}{name}"]


def shell_commands():
    for each in standard_commands():
        flags = sorted(flag for option in each.options for flag in option.flags)
        yield " ".join(["command", "|".join((each.name, *each.aliases)), *flags])


def routes():
    port, http_port = free_ports(2)
    oidc = {"issuer": "https://id.example.org", "client_id": "listing"}
    config = {"port": port, "http_port": http_port, "metrics_port": 0, "oidc": oidc}
    Path("openlore.yml").write_text(json.dumps({**config, "workspaces": {"enabled": True}}))
    with mock.patch.object(Klein, "resource", autospec=True, side_effect=Klein.resource) as made:
        build_server(load_settings(None, []), reactor)
    for rule in made.call_args.args[0].url_map.iter_rules():
        yield f"route {rule.rule} {' '.join(sorted(rule.methods or ['ANY']))}"


def tools(*arguments):
    requests = [("initialize", _GREETING), ("tools/list", {})]
    lines = "".join(
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
        for number, (method, params) in enumerate(requests)
    )
    replies = subprocess.check_output([*OPENLORE, *arguments], input=lines, text=True)
    results = {each["id"]: each["result"] for each in map(json.loads, replies.splitlines())}
    for tool in results[1]["tools"]:
        for side in ("inputSchema", "outputSchema"):
            schema = tool.get(side, {})
            for name, value in schema.get("properties", {}).items():
                need = "required" if name in schema.get("required", ()) else "optional"
                yield f"tool {tool['name']} {side} {name} {json.dumps(value.get('type'))} {need}"
        yield f"tool {tool['name']}"


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        folders = {f"LORE_{kind}_DIR": folder for kind in ("CONFIG", "DATA", "CACHE", "STATE")}
        with mock.patch.dict("os.environ", folders, XDG_CACHE_HOME=folder):
            Path("docs").mkdir()
            lines = {*tools("mcp", "docs"), *tools("knowledge", "mcp-server"), *routes()}
    lines |= {*library(), *command_line(), *shell_commands()}
    lines |= {f"config {key}" for key in config_keys()}
    lines |= {f"knowledge config lore.{key}" for key in KEYS}
    print(*sorted(lines), sep="\n")


if __name__ == "__main__":
    main()
