from hypothesis import given
from hypothesis import strategies as st

from openlore.session.worker.budget import Budget

PIECES = st.lists(st.text("aé\n", max_size=12).map(str.encode), max_size=8)


@given(PIECES, st.integers(2, 40))
def test_the_cut_is_at_a_line_however_the_output_arrives(pieces, size):
    budget, whole = Budget(size), b"".join(pieces)
    shown = b"".join(map(budget.admit, pieces)) + budget.release()
    assert whole.startswith(shown)
    assert bool(budget.notice("output")) == (len(whole) > size)
    if len(whole) <= size:
        assert shown == whole
    elif b"\n" in whole[:size]:
        assert len(shown) == whole.rindex(b"\n", 0, size) + 1
    else:
        assert size - 1 <= len(shown.decode().encode()) <= size
