import pytest

from support import cases

ALL = [case for path in sorted(cases.FOLDER.glob("*.jsonl")) for case in cases.load(path)]


@pytest.mark.parametrize("case", ALL, ids=[case["id"] for case in ALL])
def test_gives_what_bash_gave(case):
    ours, errors = cases.replay(case)
    assert ours == cases.expected(case), f"{case['cmd']}\n{errors}"
