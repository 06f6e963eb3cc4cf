from enum import Enum
from typing import Literal

import pytest
from attrs import field, frozen, validators

from openlore.base.errors import Refusal
from openlore.base.messages import Request, from_plain, pack, reply_type, to_plain, unpack


class Colour(Enum):
    RED = "red"


@frozen
class Part:
    content: bytes
    colour: Colour


@frozen
class Order(Request[list[Part] | None]):
    path: str
    parts: tuple[Part, ...] = ()
    sizes: dict[str, int] = field(factory=dict)
    mode: Literal["a", "b"] = "a"
    count: int = field(default=0, validator=validators.ge(0))


def through_the_wire(message, kind):
    return from_plain(unpack(pack(to_plain(message))), kind)


def test_a_request_arrives_as_it_was_sent():
    parts = (Part(bytes(range(256)), Colour.RED),)
    order = Order("/docs/caf\udce9.md", parts, {"\udcff": 1}, "b", 10**30)
    assert through_the_wire(order, Order) == order


@pytest.mark.parametrize("reply", [None, [Part(b"", Colour.RED)]])
def test_a_reply_has_the_declared_type(reply):
    assert through_the_wire(reply, reply_type(Order)) == reply


@pytest.mark.parametrize(
    "plain",
    [
        None,
        {},
        {"path": 1},
        {"path": "a", "mode": "c"},
        {"path": "a", "mode": "\udcff"},
        {"path": "a", "count": "1"},
        {"path": "a", "count": -1},
        {"path": "a", "parts": [{"content": "text", "colour": "red"}]},
    ],
)
def test_a_request_that_does_not_fit_its_class_is_refused(plain):
    with pytest.raises(Refusal, match="invalid request"):
        from_plain(plain, Order)


@pytest.mark.parametrize(
    "data", [b"\xc1", b"\x92\x01", b"\x01\x02", b"\x91" * 5000, b"\x81\x90\x01"]
)
def test_malformed_data_is_a_value_error(data):
    with pytest.raises(ValueError):
        unpack(data)
