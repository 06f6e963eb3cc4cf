"""What the reader shows, worked out in a worker: views go in and JSON values come out."""

from openlore.web.reader.content.catalogue import llms_text
from openlore.web.reader.content.difference import difference
from openlore.web.reader.content.export import file_record, whole_tree
from openlore.web.reader.content.issues import issues
from openlore.web.reader.content.navigation import branch, matching_files
from openlore.web.reader.content.page import describe_page

__all__ = [
    "branch",
    "describe_page",
    "difference",
    "file_record",
    "issues",
    "llms_text",
    "matching_files",
    "whole_tree",
]
