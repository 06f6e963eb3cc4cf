"""From the body of an upload to the files that it becomes. Blocks: use it in a thread."""

import io
import json
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from attrs import frozen
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.formparser import MultiPartParser
from werkzeug.http import parse_options_header

from openlore.base.config.settings import UploadType
from openlore.base.errors import Refusal
from openlore.base.text import timestamp
from openlore.mcp import jsonrpc

_MOST_PARTS = 100
_LONGEST_NAME = 200


class UnsupportedType(Refusal):
    """A file's extension and media type are not a pair of `inbox.allowed_types`."""

    status = 415


@frozen
class UploadedFile:
    """One file of an upload, under the name that its sender gave."""

    name: str
    #: The media type, in lower case and without parameters.
    mime: str
    content: bytes


@frozen
class Upload:
    """All that one request holds."""

    files: list[UploadedFile]
    #: The JSON object that was sent beside the files, if any.
    metadata: dict[str, Any] | None = None


def parse_upload(
    body: bytes, content_type: str, name: str, allowed: Sequence[UploadType]
) -> Upload:
    """The files of a multipart body, or the raw body as the file `name`. Raises a `Refusal`."""
    mime, parameters = parse_options_header(content_type)
    if not mime:
        raise Refusal("the request has no Content-Type")
    if mime.lower() == "multipart/form-data":
        upload = _parse_multipart(body, parameters.get("boundary", ""))
    elif name:
        upload = Upload([UploadedFile(name, mime.lower(), body)])
    else:
        raise Refusal("name the file, as in ?name=notes.md")
    for file in upload.files:
        _check(file, allowed)
    return upload


def stored_files(upload: Upload, file: UploadedFile, identity: str) -> dict[str, bytes]:
    """The contents to write for one file, by new and unique names. The file itself is last."""
    now = datetime.now(UTC)
    name = f"{now:%Y-%m-%dT%H%M%S}-{secrets.token_hex(8)}-{file.name}"
    if upload.metadata is None:
        return {name: file.content}
    facts = {"identity": identity, "received_at": timestamp(now.timestamp())}
    facts |= {"original_filename": file.name, "mime": file.mime}
    described = json.dumps(upload.metadata | facts, indent=2, ensure_ascii=False) + "\n"
    return {f"{name}.json": described.encode(errors="backslashreplace"), name: file.content}


def _parse_multipart(body: bytes, boundary: str) -> Upload:
    if not boundary:
        raise Refusal("the Content-Type names no boundary")
    parser = MultiPartParser(lambda **_: io.BytesIO(), max_form_parts=_MOST_PARTS)  # type: ignore[arg-type]
    try:
        fields, parts = parser.parse(io.BytesIO(body), boundary.encode("ascii"), len(body))
    except RequestEntityTooLarge:
        raise Refusal(f"the body has more than {_MOST_PARTS} parts") from None
    except ValueError:
        raise Refusal("the body is not valid multipart/form-data") from None
    if "file" in fields:
        raise Refusal("a part called file has no filename")
    if others := {*fields, *parts} - {"file", "metadata"}:
        raise Refusal(f"there is a part called {str(others.pop())[:80]!r}; use file and metadata")
    files = [
        UploadedFile(part.filename or "", part.mimetype, part.read())
        for part in parts.getlist("file")
    ]
    if not files:
        raise Refusal("the body has no part called file")
    texts = [text.encode() for text in fields.getlist("metadata")]
    texts += [part.read() for part in parts.getlist("metadata")]
    return Upload(files, _metadata(texts) if texts else None)


def _metadata(texts: list[bytes]) -> dict[str, Any]:
    try:
        metadata = jsonrpc.loads(texts[0])
    except ValueError as error:
        raise Refusal(f"the metadata is not JSON: {error}") from None
    if len(texts) > 1 or not isinstance(metadata, dict):
        raise Refusal("the metadata must be one JSON object")
    return metadata


def _check(file: UploadedFile, allowed: Sequence[UploadType]) -> None:
    name = file.name
    is_plain = name.isprintable() and not {"/", "\\"} & set(name) and not name.startswith(".")
    if not (is_plain and 0 < len(name.encode()) <= _LONGEST_NAME):
        raise Refusal(
            f"{name[:80]!r} cannot name a file: use up to {_LONGEST_NAME} bytes, "
            "with no slash and no dot at the start"
        )
    pairs = [(each.lower(), kind.mime.lower()) for kind in allowed for each in kind.extensions]
    if not any(name.lower().endswith(suffix) and file.mime == mime for suffix, mime in pairs):
        taken = ", ".join(f"{suffix} as {mime}" for suffix, mime in pairs)
        sent = file.mime[:80] or "no type"
        raise UnsupportedType(f"{name!r} was sent as {sent}, and this inbox takes {taken}")
    if not file.content:
        raise Refusal(f"{name!r} is empty")
