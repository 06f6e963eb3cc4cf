"""Nodes that share a database and a lore.json."""

from support.team import Team

RULE = {"path": "/docs/held.md", "capability": "approve"}
_GRANTS = {"docsets": {"docs": "rw", "notes": "rw"}, "capabilities": ["approve", "spawn"]}
POLICY = {
    "docsets": {
        "docs": {"paths": ["/docs"], "requires_approval": [RULE]},
        "notes": {"paths": ["/notes"]},
    },
    "default": {"docs": "ro"},
    "identities": {"ada": _GRANTS, "bob": _GRANTS},
}
#: Every name, size and content that `ada` can see.
LISTING = "find /docs /notes | sort; find /docs /notes -type f -exec sha256sum {} + | sort"


def peer_of(first, home, *flags, **options):
    """A server with an empty folder that knows the keys and tokens of `first`."""
    options.setdefault("database", first.database)
    peer = Team(home, {}, {**POLICY, "identities": {}}, *flags, **options)
    peer.keys, peer.tokens = first.keys, first.tokens
    peer.set_policy(POLICY)
    return peer
