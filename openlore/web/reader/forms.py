"""The fields and files of a form that a browser has sent."""

from attrs import frozen
from twisted.web.server import Request
from werkzeug.exceptions import HTTPException
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header

from openlore.web.responses import HttpError, header

MAX_UPLOADS = 100


@frozen
class Form:
    """A parsed form. Of a repeated field it has the first value."""

    fields: dict[str, str]
    #: The name and content of each uploaded file.
    files: list[tuple[str, bytes]]

    def __getitem__(self, name: str) -> str:
        """A field that was not sent is empty."""
        return self.fields.get(name, "")


def read_form(request: Request) -> Form:
    """Parse a multipart or URL-encoded body. It blocks, so call it in a thread."""
    assert request.content is not None
    kind, options = parse_options_header(header(request, "content-type"))
    parser = FormDataParser(silent=False, max_form_parts=MAX_UPLOADS + 10)
    try:
        _, fields, files = parser.parse(request.content, kind, None, options)
    except HTTPException:
        raise HttpError(413, f"Upload at most {MAX_UPLOADS} files at once.") from None
    except ValueError as error:
        raise HttpError(400, f"The form cannot be read: {error}.") from None
    uploads = [(file.filename, file.read()) for file in files.getlist("files") if file.filename]
    return Form(fields.to_dict(), uploads)
