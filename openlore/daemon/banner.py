"""What the operator is told at start-up: what is served, and at which addresses."""

from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant
from openlore.base.config.hosts import is_loopback
from openlore.daemon.server import Server
from openlore.vfs.census import take_census


def banner(server: Server, host_key_fingerprint: str) -> list[str]:
    """The lines of the banner."""
    settings, facts = server.settings, server.sessions.facts
    addresses = {
        "SSH": settings.port and f"ssh -p {facts.ssh_port} {facts.ssh_host}",
        "HTTP": facts.web_url,
        "MCP": facts.extra["mcp_url"],
        "Metrics": server.metrics_url,
        "Search": server.core.indexes.describe(),
        "Sign in": settings.signs_in and facts.web_url and "openlore signin link [NAME]",
        "Host key": settings.port and host_key_fingerprint,
    }
    reach = "this machine only; --host 0.0.0.0 lets others in"
    if not is_loopback(settings.host):
        reach = "reachable from other machines"
    return [
        *_what_is_served(server),
        *(f"  {name + ':':<10}{value}" for name, value in addresses.items() if value),
        f"Listening on {settings.host} ({reach})",
    ]


def _what_is_served(server: Server) -> list[str]:
    settings, layout = server.settings, server.sessions.access.layout
    everything = DocsetGrant(Docset("", layout.served), AccessLevel.READ)
    count = take_census(layout.mounts([everything], ()))
    at_least = "" if count.complete else "at least "
    files = "file" if count.served == 1 else "files"
    lines = [
        f"Serving {at_least}{count.served} {files}, "
        + ("read-only" if settings.readonly else "writable"),
        *(f"  {place.at}  from {place.store.root}" for place in layout.served),
    ]
    if settings.workspaces.enabled:
        lines = lines if layout.served else []
        lines.append(f"Workspaces are on, in {settings.data_dir}")
    for source in server.core.sources.listed:
        lines.append(f"  {source.path}  from {source.origin}" + " (fetching)" * source.is_pending)
    return [*lines, *filter(None, [count.summary()])]
