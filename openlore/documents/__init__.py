"""One model of a document (text, metadata, sections, links, HTML) for every file format.

Start at `formats.parse`. Nothing here touches a disk or a view, except the text form cache.
"""
