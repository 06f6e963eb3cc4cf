"""Callers. Nothing here carries a right: those are looked up afresh for each operation."""

from typing import Any

from attrs import asdict, frozen


@frozen
class Principal:
    #: Stable and unique, as `identity:NAME` for one from lore.json.
    id: str
    name: str
    #: What proved it, as `key:SHA256:…` or `token:ID`, so that revoking that ends the session.
    credential: str = ""
    #: Tells apart the agents of one principal, when the SSH user name does not.
    agent: str | None = None


@frozen
class Caller:
    #: None for an anonymous caller.
    principal: Principal | None = None
    #: `ssh`, `sftp`, `mcp`, `api`, `web` or `library`.
    door: str = "library"
    #: The SSH user name. The client chooses it, so it grants nothing.
    user: str = ""
    address: str = ""

    @property
    def name(self) -> str:
        return self.principal.name if self.principal else "anonymous"

    @property
    def agent_name(self) -> str:
        if self.principal and self.principal.agent is not None:
            return self.principal.agent
        return self.user

    @property
    def agent(self) -> str:
        """Whose reads compare-and-swap remembers: a principal and its user name or token."""
        return f"{self.principal.id if self.principal else 'anonymous'}/{self.agent_name}"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Caller":
        principal = values["principal"] and Principal(**values["principal"])
        return cls(**{**values, "principal": principal})
