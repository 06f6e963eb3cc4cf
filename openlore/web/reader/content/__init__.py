"""What the reader shows, worked out in a worker. Each function takes the caller's view first."""

from openlore.web.reader.content.catalogue import llms_text
from openlore.web.reader.content.difference import difference
from openlore.web.reader.content.editing import encode_like, open_for_editing, preview
from openlore.web.reader.content.export import as_markdown, file_record, text_form, whole_tree
from openlore.web.reader.content.insights import insights
from openlore.web.reader.content.issues import issues
from openlore.web.reader.content.links import backlinks
from openlore.web.reader.content.listing import matching_files
from openlore.web.reader.content.navigation import branch, surroundings
from openlore.web.reader.content.page import describe_page, describe_with_labels

__all__ = [
    "as_markdown",
    "backlinks",
    "branch",
    "describe_page",
    "describe_with_labels",
    "difference",
    "encode_like",
    "file_record",
    "insights",
    "issues",
    "llms_text",
    "matching_files",
    "open_for_editing",
    "preview",
    "surroundings",
    "text_form",
    "whole_tree",
]
