"""Reading and editing lore.json when no server is being started."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attrs import evolve

from openlore.access.policy.document import Value, advice
from openlore.access.policy.editing import JsonText
from openlore.access.policy.layout import Layout
from openlore.access.policy.lore_json import read_policy
from openlore.access.policy.model import Policy
from openlore.base.config.discovery import POLICY_NAME
from openlore.base.config.files import read_text
from openlore.base.config.loader import print_warning
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.base.files import write_atomically


def auth_path(settings: Settings) -> Path:
    """The lore.json that a command works on, which need not exist."""
    return settings.auth_file or Path(POLICY_NAME)


def layout_for_checking(settings: Settings) -> Layout:
    """The server's layout. Its folder is often named only on its command line; any will do."""
    return Layout(evolve(settings, docs=settings.docs or Path.cwd(), auth_file=auth_path(settings)))


def current_policy(settings: Settings) -> Policy:
    """The policy in lore.json. Raises `ConfigError`."""
    path = auth_path(settings)
    return read_policy(read_text(path, "the auth file"), str(path), layout_for_checking(settings))


@contextmanager
def edited_policy(settings: Settings, if_missing: str | None = None) -> Iterator[JsonText]:
    """Give the text of lore.json to edit, then check it and replace the file in one step.

    `if_missing` is the text to start from if there is no file. Raises `ConfigError`.
    """
    path, layout = auth_path(settings), layout_for_checking(settings)
    with _one_editor(path):
        is_new = if_missing is not None and not os.path.lexists(path)
        document = JsonText(if_missing or "" if is_new else read_text(path, "the auth file"))
        _check_shape(Value.parse(document.text, str(path)))
        yield document
        unknown: list[str] = []
        read_policy(document.text, str(path), layout, unknown.append)
        try:
            line_end = "\r\n" if not is_new and b"\r\n" in path.read_bytes() else "\n"
            write_atomically(
                path, document.text.replace("\n", line_end).encode(), overwrite=not is_new
            )
        except OSError as error:
            raise ConfigError(f"cannot write {path}: {error.strerror}") from None
    for message in unknown:
        print_warning(f"{message} (until then a server refuses this file, and this change too)")


def require(document: JsonText, section: str, name: str) -> None:
    """Raise `ConfigError` unless `docsets` or `roles` has `name`."""
    known = [each for each in document.get((section,)) or () if not each.startswith("//")]
    if name not in known:
        listed = f"it has {', '.join(known) or 'none'}"
        raise ConfigError(
            f"lore.json has no {section[:-1]} '{name}'; {advice(name, known, listed)}"
        )


def position_of(document: JsonText, identity: str) -> int | None:
    """Where `identity` stands in the list of identities."""
    names = [entry["name"].strip() for entry in document.get(("identities",)) or ()]
    return names.index(identity) if identity in names else None


def _check_shape(top: Value) -> None:
    """Only what an edit relies on, so that an edit can mend any other fault."""
    top.read(dict)
    for entry in top["identities"].elements():
        entry["name"].read(str)
        entry["roles"].elements()
    for _, docset in top["docsets"].items():
        docset["access"]["allow"].read(dict, {})
        docset["access"]["deny"].elements()
    for _, role in top["roles"].items():
        role["allow"]["capabilities"].elements()
        role["deny"]["capabilities"].elements()


@contextmanager
def _one_editor(path: Path) -> Iterator[None]:
    """Lock the file, if there is one, against other commands that edit it."""
    while True:
        try:
            file = path.open("rb")
        except OSError:
            break
        with file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # The command that held the lock may have replaced the file.
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield
                return
    yield
