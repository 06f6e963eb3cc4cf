"""Reading the small text files that an operator names."""

from pathlib import Path

from openlore.base.errors import ConfigError


def read_text(path: Path, role: str) -> str:
    """The file's text without a BOM, with LF line ends. `role` names the file in an error."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"cannot read {role} {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"cannot read {role} {path}: it is not UTF-8 text") from None
