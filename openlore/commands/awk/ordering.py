"""The order of an array's keys: gawk's own by default, or one that the program asks for.

POSIX leaves the default open, but people compare our output with gawk's. Its order follows from
the hash tables that the keys would fill, so they are replayed here in the order of insertion.
After deletions the result can differ.
"""

import re
from collections.abc import Callable
from typing import Any

from openlore.base.text import encode
from openlore.commands.awk.values import (
    Array,
    IntegerKey,
    Unset,
    Value,
    comparable_number,
    indexes,
    parse_number,
    to_number,
)

_TABLE_SIZES = (
    *(13, 127, 1021, 8191, 16381, 32749, 65497, 131101, 262147, 524309),
    *(1048583, 2097169, 4194319, 8388617, 16777259),
)
_MASK = 0xFFFFFFFF
_SPARE_SLOTS = 2048  # how many unused slots the table of ascending integers tolerates
_integer_like = re.compile(r"0|-?[1-9][0-9]{0,9}").fullmatch
_PREDEFINED = re.compile(r"@(ind_str|ind_num|val_str|val_num|val_type)_(asc|desc)")


def default_order(keys: list[str]) -> list[str]:
    """Order the keys as gawk's `for (k in a)` does by default.

    The first key decides the kind of table, and keys that do not fit that kind come first.
    """
    if len(keys) < 2 or keys == indexes(len(keys))[: len(keys)]:
        return keys
    if _is_integer(keys[0]) and keys[0][0] != "-":
        return _ascending_order(keys)
    return _hashed_order(keys)


def mark_integers(array: Array, keys: list[str]) -> list[str]:
    """Wrap in `IntegerKey` the keys that gawk would store in an integer table."""
    if not keys or not _is_integer(next(iter(array))):
        return keys
    return [IntegerKey(key) if _is_integer(key) else key for key in keys]


def _is_integer(key: str) -> bool:
    return bool(_integer_like(key)) and -(1 << 31) <= int(key) < 1 << 31


def _ascending_order(keys: list[str]) -> list[str]:
    fitting: list[str] = []
    others: list[str] = []
    leaves = set()
    capacity = 0
    for key in keys:
        if not _is_integer(key) or key[0] == "-":
            others.append(key)
            continue
        number = int(key)
        magnitude = max(number.bit_length() - 1, 10)
        bits = (magnitude + 1) // 2
        estimate = bits if bits < 10 else (bits + 1) // 2
        if bits > 10:
            bits = estimate
        if capacity + (1 << estimate) - len(fitting) > _SPARE_SLOTS:
            others.append(key)
            continue
        fitting.append(key)
        leaf = (magnitude, number >> bits)
        if leaf not in leaves:
            leaves.add(leaf)
            capacity += 1 << bits
    return _hashed_order(others) + sorted(fitting, key=int)


def _hashed_order(keys: list[str]) -> list[str]:
    if not keys or not _is_integer(keys[0]):
        return _table_order(keys, _hash_text, 1)
    texts = [key for key in keys if not _is_integer(key)]
    integers = [key for key in keys if _is_integer(key)]
    return _table_order(texts, _hash_text, 1) + _table_order(integers, _hash_integer, 2)


def _table_order(keys: list[str], hash_key: Callable[[str], int], per_bucket: int) -> list[str]:
    """Return the keys in the order of a simulated gawk hash table.

    The table is chained, puts the newest bucket first in its chain, and grows as gawk's does.
    """
    codes = dict(zip(keys, map(hash_key, keys), strict=True))
    order: list[str] = []
    for size in _TABLE_SIZES:
        chains: dict[int, list[str]] = {}
        for key in order + keys[len(order) : 3 * size - 1]:
            chains.setdefault(codes[key] % size, []).append(key)
        order = []
        for _, chain in sorted(chains.items()):
            for start in reversed(range(0, len(chain), per_bucket)):
                order += chain[start : start + per_bucket]
        if len(order) == len(keys):
            break
    return order


def _hash_text(key: str) -> int:
    code = 0
    for byte in memoryview(encode(key)).cast("b"):
        code = (code * 65599 + byte) & _MASK
    return code


def _hash_integer(key: str) -> int:
    code = int(key) & _MASK
    for left, right in ((3, 5), (4, 17), (25, 6)):
        code = (code ^ code << left) & _MASK
        code = (code + (code >> right)) & _MASK
    return code


def predefined_order(
    array: Array, name: str, to_text: Callable[[Value], str], ignore_case: bool
) -> list[str] | None:
    """The keys in an order such as "@val_num_desc", or None if there is no such order."""
    if name in ("", "@unsorted"):
        return default_order(list(array))
    match = _PREDEFINED.fullmatch(name)
    if match is None:
        return None
    fold: Callable[[str], str] = str.lower if ignore_case else str

    def by_value(key: str) -> tuple[Any, ...]:
        value = array[key]
        if type(value) is dict:
            return (3, len(value), key)
        if match[1] == "val_str":
            return (0, fold(to_text(value)), key)
        if match[1] == "val_num":
            return (0, to_number(value), to_text(value), key)
        if type(value) is Unset:
            return (0, key)
        number = comparable_number(value)
        return (2, fold(value), key) if number is None else (1, number, key)

    by_index: dict[str, Callable[[str], Any]] = {
        "ind_str": lambda key: (fold(key), key),
        "ind_num": lambda key: (parse_number(key), key),
    }
    return sorted(array, key=by_index.get(match[1], by_value), reverse=match[2] == "desc")
