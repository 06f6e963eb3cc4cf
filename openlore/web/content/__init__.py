"""What the reader shows, worked out in a worker: views go in and JSON values come out."""

from openlore.web.content.catalogue import llms_text
from openlore.web.content.difference import difference
from openlore.web.content.export import file_record, whole_tree
from openlore.web.content.issues import issues
from openlore.web.content.navigation import branch, matching_files
from openlore.web.content.page import describe_page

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
