"""The kinds of index that every folder gets."""

import attrs


@attrs.frozen
class IndexKind:
    """A kind of index, described without importing its builder."""

    name: str
    #: The `module:name` of its `SegmentBuilder`.
    builder: str
    #: Raise it when the format changes: what an older builder left in the cache is then not used.
    version: int
    #: Whether a build may leave files for the next one, so that searches can use it sooner.
    is_gradual: bool = False


EXACT = IndexKind("exact", "openlore.search.exact.building:PackBuilder", 4)
RANKED = IndexKind("ranked", "openlore.search.ranked.building:RankedBuilder", 3, is_gradual=True)
KINDS = [EXACT, RANKED]
