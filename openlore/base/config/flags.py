"""The server's flags, defined once for `openlore serve` and `twistd openlore`."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from attrs import frozen

from openlore.base.config.discovery import default_policy
from openlore.base.config.loader import load_settings
from openlore.base.config.scalars import BOOLEANS
from openlore.base.config.settings import Override, Settings
from openlore.base.errors import ConfigError

_SWITCH = "[true|false]"
_URL = re.compile(r"[a-z+]+://|[\w.-]+@[\w.-]+:", re.IGNORECASE)

#: Given a URL in place of a folder, returns the settings that serve what is there.
Locate = Callable[[str, Settings], Settings]


@frozen
class Flag:
    """A command-line flag that sets the dotted `key` of openlore.yml."""

    name: str
    key: str
    value: str
    help: str
    short: str | None = None

    @property
    def parameter(self) -> str:
        """The name under which click passes the value."""
        return self.key.replace(".", "_")

    def option(self) -> click.Option:
        """The option, whose value is a tuple of all that was given for it."""
        names = [self.parameter, *filter(None, (self.short, self.name))]
        return click.Option(names, metavar=self.value, help=self.help, multiple=True)

    def override(self, texts: Sequence[str]) -> Override:
        """What the option's values set. A repeated list adds up; otherwise the last one counts."""
        is_list = self.key.startswith("files.")
        return Override(self.key, ",".join(texts) if is_list else texts[-1], self.name)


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
    Flag("--auth", "auth_file", "FILE", "Docsets and identities (default ./lore.json)."),
    Flag("--allow-keyless", "allow_keyless", _SWITCH, "Admit callers with no key (default true)."),
    Flag("--readonly", "readonly", _SWITCH, "Refuse every write (default true)."),
    Flag("--anonymous-writes", "anonymous_writes", _SWITCH, "Let callers with no identity write."),
    Flag("--workspaces", "workspaces.enabled", _SWITCH, "Keep projects and homes for accounts."),
    Flag("--allowed", "files.allowed", "PATTERNS", "Serve only these files: '*.md,*.txt'."),
    Flag("--ignore", "files.ignore", "PATTERNS", "Also hide these paths: 'drafts,*.tmp'."),
    Flag("--include", "files.include", "PATHS", "Serve these hidden paths: '.github,build/api'."),
    Flag("--also", "files.also", "EXTENSIONS", "Serve these types too: 'py,ts'."),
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

    def __init__(
        self, name: str, use: Callable[[Settings], object], locate: Locate | None = None
    ) -> None:
        options = (flag.option() for flag in FLAGS)
        config = click.Option(
            ["-c", "--config"], metavar="FILE", help="Config file (default ./openlore.yml)."
        )
        super().__init__(
            name,
            callback=lambda **given: use(_settings(locate, **given)),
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


def is_url(text: str) -> bool:
    """Whether what is given as the folder is the URL of a site or a repository."""
    return bool(_URL.match(text)) and not os.path.lexists(text)


def _settings(
    locate: Locate | None, directory: str | None, config: str | None, **given: Any
) -> Settings:
    if directory is not None:
        given["docs"] += (directory,)
    if len(given["docs"]) > 1:
        raise ConfigError("the folder is named twice; use `folders` to serve more than one")
    urls = list(filter(is_url, given["docs"]))
    if urls and not locate:
        raise ConfigError("this command takes a folder, not a URL")
    given["docs"] = () if urls else given["docs"]
    overrides = [flag.override(texts) for flag in FLAGS if (texts := given[flag.parameter])]
    settings = load_settings(None if config is None else Path(config), overrides)
    # Only a bundled executable gets here without having taken up such a file.
    if settings.auth_file is None and (policy := default_policy(settings.config_file)):
        raise ConfigError(f"a bundled executable would pass over {policy}; name it with --auth")
    return locate(urls[0], settings) if urls and locate else settings
