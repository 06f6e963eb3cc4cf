import re

import pytest

from openlore.patterns.dialects import Dialect, parse
from openlore.search.matching import LineMatcher


@pytest.mark.parametrize("pattern", ["the", "the [0-9]*5$", "[Tt][Hh][Ee]"])
def test_dense_and_sparse_blocks_give_the_same_lines_in_any_order(pattern):
    matcher = LineMatcher(parse(pattern, Dialect.EXTENDED))
    for step in (2, 2, 500, 500, 1, 500):
        lines = [b"%b %d" % (b"an" if n % step else b"the the", n + 5) for n in range(1500)]
        expected = [row for row in enumerate(lines, 7) if re.search(pattern.encode(), row[1])]
        block = b"\n".join([*lines, b""])
        assert matcher.lines(block) == [line for _, line in expected] != []
        assert matcher.numbered(block, 7) == expected
        assert matcher.count(block) == len(expected)
