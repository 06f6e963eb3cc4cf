"""Platforms, by the names that release files usually carry."""

import platform
import sys

from openlore.base.errors import ConfigError

_SYSTEMS = {"win32": "windows"}
_PROCESSORS = {"x86_64": "amd64", "aarch64": "arm64"}


def own_platform() -> str:
    """Such as `linux/amd64`."""
    processor = platform.machine().lower()
    return f"{_SYSTEMS.get(sys.platform, sys.platform)}/{_PROCESSORS.get(processor, processor)}"


def check_platforms(wanted: str) -> None:
    own = own_platform()
    if others := [name for name in wanted.replace(",", " ").split() if name != own]:
        raise ConfigError(
            f"cannot build for {', '.join(others)} on {own}: an executable is built on the "
            "platform that it runs on. Use a matrix with a runner for each, as in "
            "examples/workflows/bundle.yml"
        )


def executable_name(name: str) -> str:
    return name + ".exe" * (sys.platform == "win32" and not name.lower().endswith(".exe"))


def release_name(name: str) -> str:
    return executable_name(f"{name}-{own_platform().replace('/', '-')}")
