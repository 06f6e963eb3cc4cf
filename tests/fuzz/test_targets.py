"""Any input ends in a result or a clean error: the quick, seeded side of the fuzz targets."""

from random import Random

import pytest

from fuzz.targets import TARGETS

ODD_BYTES = b"\0\xff\xc3\n\\'\"`$(){}[]<>|&;*-9"


def damaged(random, seeds):
    """A valid input with a few stretches cut out, or replaced by an odd byte or part of another."""
    data = random.choice(seeds)
    for _ in range(random.randint(1, 3)):
        other, at = random.choice(seeds), random.randint(0, len(data))
        start = random.randint(0, len(other))
        insert = random.choice([b"", bytes([random.choice(ODD_BYTES)]), other[start : start + 12]])
        data = data[:at] + insert + data[at + random.randint(0, 4) :]
    return data


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_ends_cleanly(name):
    random, seeds = Random(name), TARGETS[name].seeds()
    for _ in range(150):
        TARGETS[name].check(damaged(random, seeds))
