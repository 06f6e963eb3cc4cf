"""Platforms, by the names that release files usually carry."""

import platform
import sys

from openlore.base.errors import ConfigError

_PROCESSORS = {"x86_64": "amd64", "aarch64": "arm64"}


def own_platform() -> str:
    """This machine's system and processor, as in `linux/amd64`."""
    processor = platform.machine().lower()
    return f"{sys.platform}/{_PROCESSORS.get(processor, processor)}"


def check_platforms(wanted: str) -> None:
    own = own_platform()
    if others := [name for name in wanted.replace(",", " ").split() if name != own]:
        raise ConfigError(
            f"cannot build for {', '.join(others)} on {own}: an executable is built on the "
            "platform that it runs on. Use a matrix with a runner for each, as in "
            "examples/workflows/bundle.yml"
        )


def release_name(name: str) -> str:
    """`name` with this machine's platform, as in `docs-linux-amd64`."""
    return f"{name}-{own_platform().replace('/', '-')}"
