"""Reading the small text files that an operator names."""

from pathlib import Path

from openlore.base.errors import ConfigError
from openlore.base.text import to_text


def read_text(path: Path, role: str) -> str:
    """The file's text, in any encoding, with LF line ends. `role` names the file in an error."""
    try:
        return to_text(path.read_bytes()).replace("\r\n", "\n")
    except OSError as error:
        raise ConfigError(f"cannot read {role} {path}: {error.strerror}") from None
