"""How much of a view the ranked index holds, and how much of that is embedded."""

import attrs
import numpy

from openlore.base.messages import Send
from openlore.search.ranked.collecting import FileCollector
from openlore.search.ranked.vectors import open_vectors
from openlore.vfs.tree import Tree


@attrs.frozen
class Progress:
    """Every number counts only what is in the view."""

    files: int
    passages: int
    embedded: int
    #: By path, why a file cannot be ranked.
    problems: dict[str, str]


def measure_progress(tree: Tree, send: Send, skip: str) -> Progress:
    """Of all but the directory `skip`. No document is read."""
    collector = FileCollector(tree, send, seconds=-1)
    collector.add(tree.lookup("/"), skip)
    collection, passages, embedded = collector.collection(), 0, 0
    for pool in collection.pools:
        if pool.embedded:
            segment, path = pool.embedded
            searched = (pool.depths > 0).repeat(numpy.diff(segment.first_passages))
            passages += int(searched.sum())
            if vectors := open_vectors(path):
                embedded += int((searched & vectors.filled()).sum())
    return Progress(collection.size, passages, embedded, collector.problems)
