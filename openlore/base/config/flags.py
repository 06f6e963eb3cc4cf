"""The server's flags, defined once for `openlore serve` and `twistd openlore`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from attrs import frozen

from openlore.base.config.loader import Override, load_settings
from openlore.base.config.scalars import BOOLEANS
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError

_SWITCH = "[true|false]"


@frozen
class Flag:
    """Sets the dotted `key` of openlore.yml."""

    name: str
    key: str
    value: str
    help: str
    short: str | None = None

    @property
    def parameter(self) -> str:
        return self.key.replace(".", "_")


FLAGS = (
    Flag("--docs", "docs", "DIRECTORY", "The folder to serve; the same as the argument."),
    Flag("--mount", "mount", "PATH", "Where clients see the folder (default /docs)."),
    Flag("--host", "host", "ADDRESS", "Listen here (default 127.0.0.1; 0.0.0.0 for everywhere)."),
    Flag("--port", "port", "PORT", "SSH port (default 2222; 0 turns it off).", short="-p"),
    Flag("--http-port", "http_port", "PORT", "HTTP port (default 8080; 0 turns it off)."),
    Flag("--mcp-path", "mcp.path", "PATH", "URL path of the MCP endpoint (default /mcp)."),
    Flag("--metrics-port", "metrics_port", "PORT", "Metrics port (default 3000; 0 turns it off)."),
    Flag("--metrics-host", "metrics_host", "ADDRESS", "Metrics address (default 127.0.0.1)."),
    Flag("--host-key", "host_key_path", "FILE", "Host key (default .ssh/openlore_ed25519)."),
    Flag("--host-cert", "host_cert_file", "FILE", "A CA's certificate for the host key."),
    Flag("--ca-keys", "ca_keys_file", "FILE", "Public keys of CAs whose user certificates count."),
    Flag("--auth", "auth_file", "FILE", "lore.json, with docsets and identities."),
    Flag("--allow-keyless", "allow_keyless", _SWITCH, "Admit callers with no key (default true)."),
    Flag("--readonly", "readonly", _SWITCH, "Refuse every write (default true)."),
    Flag("--workspaces", "workspaces.enabled", _SWITCH, "Keep projects and homes for accounts."),
    Flag("--allowed", "files.allowed", "PATTERNS", "Serve only these files: '*.md,*.txt'."),
    Flag("--ignore", "files.ignore", "PATTERNS", "Hide these paths: '.git,node_modules'."),
    Flag("--motd", "motd", "TEXT", "Greeting of interactive sessions."),
    Flag("--motd-file", "motd_file", "FILE", "A file that holds the greeting."),
    Flag("--tls-cert", "tls_cert", "FILE", "Certificate for HTTPS; needs --tls-key."),
    Flag("--tls-key", "tls_key", "FILE", "Private key for HTTPS."),
    Flag("--skills-dir", "skills_dir", "DIRECTORY", "A folder with skills.json."),
    Flag("--data-dir", "data_dir", "DIRECTORY", "Where state is kept (default .openlore)."),
    Flag("--database", "database", "URL", "postgresql://… in place of SQLite."),
)


class ServeCommand(click.Command):
    """Parses the flags, loads the config file, and returns `use(settings)`."""

    def __init__(self, name: str, use: Callable[[Settings], object]) -> None:
        options = (
            click.Option(
                [flag.parameter, *filter(None, (flag.short, flag.name))],
                metavar=flag.value,
                help=flag.help,
            )
            for flag in FLAGS
        )
        config = click.Option(
            ["-c", "--config"], metavar="FILE", help="Config file (default ./openlore.yml)."
        )
        super().__init__(
            name,
            callback=lambda **given: use(_settings(**given)),
            params=[click.Argument(["directory"], required=False), config, *options],
            help="Serve a folder over SSH, SFTP, MCP and HTTP.",
            context_settings={"help_option_names": ["-h", "--help"]},
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A bare switch means true, and must not swallow the folder in `--readonly ./docs`.
        switches = [flag.name for flag in FLAGS if flag.value == _SWITCH]
        args = [
            f"{word}=true" if word in switches and following.lower() not in BOOLEANS else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, args)


def _settings(directory: str | None, config: str | None, **given: Any) -> Settings:
    if directory is not None:
        if given["docs"] is not None:
            raise ConfigError("the folder is named twice; use `folders` to serve more than one")
        given["docs"] = directory
    overrides = [
        Override(flag.key, given[flag.parameter], flag.name)
        for flag in FLAGS
        if given[flag.parameter] is not None
    ]
    return load_settings(None if config is None else Path(config), overrides)
