"""`approve` and `reject`."""

from openlore.commands.changing.requests import Approve, Reject
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import UsageError

_DETAILS = "'ls /requests' lists the requests that you may decide, and cat shows each."


@command(
    "approve", "Carry out a change that awaits approval.", "ID", details=_DETAILS, needs="write"
)
def approve(context: Context) -> None:
    request = _request(context)
    path = context.host.request(Approve(request))
    context.print(f"Approved {request} — committed {path} (approved by {_me(context)})")


@command(
    "reject", "Turn down a change that awaits approval.", "ID", details=_DETAILS, needs="write"
)
def reject(context: Context) -> None:
    request = _request(context)
    context.host.request(Reject(request))
    context.print(f"Rejected {request} (rejected by {_me(context)})")


def _request(context: Context) -> str:
    if len(context.operands) != 1:
        raise UsageError("name exactly one request")
    return context.operands[0].removeprefix("/requests/")


def _me(context: Context) -> str:
    return context.host.facts.identity or "anonymous"
