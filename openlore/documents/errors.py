"""Why a file cannot be read as a document."""


class UnreadableDocument(Exception):
    """The file is damaged, encrypted or past a limit. The message is the cause, in one line."""


class NotText(UnreadableDocument):
    """The file is binary, and of no format that has a text form."""

    def __init__(self) -> None:
        super().__init__("not a text file")
