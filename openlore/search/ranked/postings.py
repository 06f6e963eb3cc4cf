"""An inverted index, as four arrays that a segment can keep."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from openlore.search.ranked.file_terms import Numbers

Values = NDArray[numpy.uint8]
Integers = NDArray[numpy.int64]


class Postings(NamedTuple):
    """For each key, the files that have it, each with a small value."""

    #: Sorted.
    keys: Numbers
    #: Where each key's files start in `files` and `values`, and where the last one's end.
    starts: Numbers
    files: Numbers
    values: Values

    @classmethod
    def of(cls, held: Sequence[tuple[Numbers, Values]]) -> "Postings":
        """From the distinct keys of each file, and their values."""
        keys = numpy.concatenate([numpy.zeros(0, numpy.uint32), *(keys for keys, _ in held)])
        values = numpy.concatenate([numpy.zeros(0, numpy.uint8), *(values for _, values in held)])
        files = numpy.arange(len(held), dtype=numpy.uint32).repeat([len(keys) for keys, _ in held])
        order = keys.argsort(kind="stable")
        distinct, starts = numpy.unique(keys[order], return_index=True)
        bounds = numpy.append(starts, len(keys)).astype(numpy.uint32)
        return cls(distinct, bounds, files[order], values[order])

    def lookup(self, wanted: Numbers) -> tuple[Integers, Numbers, Values]:
        """For each time that a file has a wanted key: which key it is, the file, and the value."""
        at = self.keys.searchsorted(wanted)
        starts = self.starts[at].astype(int)
        lengths = self.starts[self.keys.searchsorted(wanted, "right")] - starts
        places = ranges(starts, lengths)
        return numpy.arange(len(wanted)).repeat(lengths), self.files[places], self.values[places]


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The numbers of several ranges, one range after another."""
    ends = lengths.cumsum()
    numbers: Integers = numpy.arange(lengths.sum()) + (starts - ends + lengths).repeat(lengths)
    return numbers
