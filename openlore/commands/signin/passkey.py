"""`passkey`: register, list and revoke passkeys from the shell."""

from openlore.base.text import printable, table
from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.signin.requests import ListPasskeys, RegisterPasskey, RevokePasskey

_OPERANDS = {"register": 0, "list": 0, "revoke": 1, "help": 0}


@command(
    "passkey",
    "Manage the passkeys that sign in to the reader.",
    "register [--identity NAME] [--name LABEL]\nlist [--identity NAME]\n"
    "revoke [--identity NAME] LABEL",
    [
        Option("--identity=NAME", "whose passkey; another's needs the admin capability"),
        Option("--name=LABEL", "what to call the new passkey (default: default)"),
    ],
    details="'register' prints a link to open in a browser. It works once, for 5 minutes.\n"
    "Revoking a passkey ends the browser sessions that it opened.",
    needs="passkey",
)
def passkey(context: Context) -> None:
    action, *operands = context.operands or ["help"]
    if action not in _OPERANDS:
        raise UsageError(f"unknown subcommand '{action}'; use register, list or revoke")
    if len(operands) != _OPERANDS[action]:
        raise UsageError("name one passkey" if action == "revoke" else "extra operand")
    if context.options.has("name") and action != "register":
        raise UsageError("--name is only for register")
    if action == "help":
        context.write(passkey.help())
        return
    label = operands[0] if operands else context.options.value("name") or "default"
    identity, send = context.options.value("identity"), context.host.request
    if action == "list":
        context.write(table([("DEVICE", "IDENTITY", "REGISTERED"), *send(ListPasskeys(identity))]))
    elif action == "revoke":
        holder = send(RevokePasskey(identity, label))
        context.print(printable(f"Revoked the passkey {label} of {holder}"))
    else:
        holder, url = send(RegisterPasskey(identity, label))
        context.print(f"Open this link within 5 minutes to register a passkey for {holder}:")
        context.print(url)
