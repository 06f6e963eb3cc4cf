"""A Word file as Markdown, by way of mammoth's HTML."""

from io import BytesIO

import mammoth

from openlore.documents.formats import office, writing
from openlore.documents.formats.html import fragment_blocks

DESCRIPTION = "a Word file"

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
p[style-name='Code'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
r[style-name='Verbatim Char'] => code
"""


def convert(data: bytes) -> str:
    """The text form of the file whose bytes are `data`."""
    with office.open_archive(data) as archive:
        metadata = office.properties(archive)
    result = mammoth.convert_to_html(
        BytesIO(data),
        style_map=_STYLES,
        include_embedded_style_map=False,
        external_file_access=False,
        # Only a picture's description is kept.
        convert_image=mammoth.images.img_element(lambda image: {}),
    )
    return writing.document(fragment_blocks(result.value), **metadata)
