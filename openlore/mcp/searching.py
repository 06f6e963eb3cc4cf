"""Search hits and provenance as data, for the MCP tools and for the reader."""

import json
import shlex

from attrs import frozen

from openlore.base.errors import Refusal
from openlore.base.provenance import GetProvenance, Provenance
from openlore.mcp.jsonrpc import Json
from openlore.session.session import Session


@frozen
class Found:
    """The result of one search."""

    #: As `search --json` prints them.
    hits: list[Json]
    #: What the command said beside them, such as a corrected spelling.
    notices: list[str]


async def run_search(
    session: Session,
    query: str,
    limit: int,
    folder: str = "/",
    offset: int = 0,
    internal: bool = False,
) -> Found:
    """Raises `Refusal` if the search failed. An `internal` one is left out of the audit log."""
    words = ["search", "--json", "-k", str(limit), *(["--offset", str(offset)] * bool(offset))]
    line = shlex.join([*words, "--", query, folder])
    # A budget that cuts the output would drop hits in silence.
    done = await session.capture(f"OPENLORE_BUDGET=0 {line}", internal=internal)
    if done.busy:
        raise done.busy
    hits = [json.loads(row) for row in done.stdout.splitlines() if row.endswith(b"}")]
    said = done.stderr.decode("utf-8", "replace").splitlines()
    notices = [each.removeprefix("search: ") for each in said]
    # As with grep, the status 1 means only that nothing matched.
    if done.status > 1 and not hits:
        raise Refusal("; ".join(notices) or "the search failed")
    return Found(hits, notices)


async def provenance_of(session: Session, path: str) -> Provenance | None:
    """Where the file came from, if it belongs to a fetched source."""
    try:
        return (await session.request(GetProvenance([path])))[0]
    except Refusal:
        return None
