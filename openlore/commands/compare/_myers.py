"""Myers's shortest edit script in linear space ("An O(ND) Difference Algorithm", section 4b)."""

import sys

# Past this many edits in one search, a good split is taken instead of the best one.
MAX_EDITS = 4096


def mark_changes(left: list[int], right: list[int], minimal: bool) -> tuple[bytearray, bytearray]:
    """A flag for each item of each side, set where it is not in the common subsequence."""
    deleted, inserted = bytearray(len(left)), bytearray(len(right))
    search = _Search(left, right)
    pending = [(0, len(left), 0, len(right), minimal)]
    while pending:
        x0, x1, y0, y1, exact = pending.pop()
        while x0 < x1 and y0 < y1 and left[x0] == right[y0]:
            x0 += 1
            y0 += 1
        while x0 < x1 and y0 < y1 and left[x1 - 1] == right[y1 - 1]:
            x1 -= 1
            y1 -= 1
        if x0 == x1 or y0 == y1:
            deleted[x0:x1] = b"\1" * (x1 - x0)
            inserted[y0:y1] = b"\1" * (y1 - y0)
        else:
            x, y, exact_before, exact_after = search.split(x0, x1, y0, y1, exact)
            pending += [(x0, x, y0, y, exact_before), (x, x1, y, y1, exact_after)]
    return deleted, inserted


class _Search:
    """The furthest x reached on each diagonal x - y, from the start and from the end.

    A negative diagonal indexes its list from the end.
    """

    def __init__(self, left: list[int], right: list[int]) -> None:
        self.left, self.right = left, right
        self.forward = [0] * (len(left) + len(right) + 3)
        self.backward = self.forward.copy()

    def split(self, x0: int, x1: int, y0: int, y1: int, exact: bool) -> tuple[int, int, bool, bool]:
        """Find a point on a shortest path, and whether each half is known to be cheap to solve."""
        left, right, forward, backward = self.left, self.right, self.forward, self.backward
        lowest, highest = x0 - y1, x1 - y0
        ahead = range(x0 - y0, x0 - y0 - 1, -2)
        behind = range(x1 - y1, x1 - y1 - 1, -2)
        forward[x0 - y0], backward[x1 - y1] = x0, x1
        odd = (x0 - y0 - x1 + y1) % 2
        for _ in range(sys.maxsize if exact else MAX_EDITS):
            ahead = _widen(ahead, lowest, highest, forward, -1)
            for k in ahead:
                x, above = forward[k - 1] + 1, forward[k + 1]
                if above > x:
                    x = above
                y = x - k
                while x < x1 and y < y1 and left[x] == right[y]:
                    x += 1
                    y += 1
                forward[k] = x
                if odd and backward[k] <= x and k in behind:
                    return x, y, True, True
            behind = _widen(behind, lowest, highest, backward, sys.maxsize)
            for k in behind:
                x, below = backward[k + 1] - 1, backward[k - 1]
                if below < x:
                    x = below
                y = x - k
                while x > x0 and y > y0 and left[x - 1] == right[y - 1]:
                    x -= 1
                    y -= 1
                backward[k] = x
                if not odd and x <= forward[k] and k in ahead:
                    return x, y, True, True
        starts = [(x := min(forward[k], x1, y1 + k), x - k) for k in ahead]
        ends = [(x := max(backward[k], x0, y0 + k), x - k) for k in behind]
        start, end = max(starts, key=sum), min(ends, key=sum)
        if x1 + y1 - sum(end) < sum(start) - x0 - y0:
            return *start, True, False
        return *end, False, True


def _widen(diagonals: range, lowest: int, highest: int, reach: list[int], unreached: int) -> range:
    """The diagonals that one more edit reaches, from the highest down."""
    high, low = diagonals[0], diagonals[-1]
    if low > lowest:
        reach[low - 2] = unreached
    if high < highest:
        reach[high + 2] = unreached
    high += 1 if high < highest else -1
    low -= 1 if low > lowest else -1
    return range(high, low - 1, -2)
