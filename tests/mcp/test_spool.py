"""Long output in replies: pieces, and the room that they share."""

import json

from openlore.mcp import jsonrpc
from openlore.mcp.spool import IN_MEMORY, Spool, SpoolSpace, joined


def test_a_long_reply_is_made_in_small_pieces_that_split_no_character():
    data = 'é"日\n'.encode() * 200_000 + b"\xe6\x97"
    spool = Spool(SpoolSpace(len(data)))
    assert spool.write(data)
    text = data.decode("utf-8", "replace")
    pieces = list(jsonrpc.encode([{"a": joined(spool, "!"), "b": 1, "c": text}, joined(spool)]))
    assert json.loads(b"".join(pieces)) == [{"a": f"{text}!", "b": 1, "c": text}, text]
    assert max(map(len, pieces)) < 200_000


def test_long_spools_share_their_room_until_they_are_dropped():
    space, data = SpoolSpace(3 * IN_MEMORY), b"x" * 2 * IN_MEMORY
    first, second = Spool(space), Spool(space)
    assert first.write(data)
    assert not second.write(data)
    del first
    assert second.write(data)
    assert Spool(SpoolSpace(0)).write(b"a short reply always has room")
