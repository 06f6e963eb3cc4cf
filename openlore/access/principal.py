"""Who is calling, and with which credential. Rights are looked up apart, for each operation."""

from enum import StrEnum
from typing import Any, Self

from attrs import asdict, field, frozen


class CredentialKind(StrEnum):
    """The ways to prove an identity. The values are stored in audit lines and held requests."""

    #: No proof: the principal is only named, as the holder of a link is.
    NONE = ""
    #: An SSH key in lore.json.
    KEY = "key"
    #: A name that a trusted party vouches for, such as an SSH certificate's principal.
    NAME = "name"
    STORED_KEY = "stored-key"
    TOKEN = "token"
    SSH_SESSION = "ssh-session"
    BROWSER = "browser"
    OAUTH = "oauth"
    INBOX = "inbox"


_DELEGATED = frozenset(
    {CredentialKind.TOKEN, CredentialKind.SSH_SESSION, CredentialKind.OAUTH, CredentialKind.INBOX}
)


class Credential(str):
    """A reference to a key, token or session, spelled `KIND:ID`. It holds no secret."""

    __slots__ = ()

    @classmethod
    def of(cls, kind: CredentialKind, identifier: str = "") -> Self:
        return cls(f"{kind}:{identifier}" if identifier else kind.value)

    @property
    def kind(self) -> CredentialKind:
        return CredentialKind(self.partition(":")[0])

    @property
    def id(self) -> str:
        return self.partition(":")[2]

    @property
    def is_delegated(self) -> bool:
        """Whether a program holds it on a person's behalf. It then cannot let anybody sign in."""
        return self.kind in _DELEGATED


def _as_credential(text: str) -> Credential:
    return Credential(text)


@frozen
class Principal:
    """An authenticated caller: an identity of lore.json, or an account."""

    #: Stable and unique, as `identity:NAME` for one from lore.json.
    id: str
    name: str
    #: What proved it. Revoking that ends the principal's sessions.
    credential: Credential = field(default=Credential(), converter=_as_credential)
    #: Tells apart the agents of one principal. If None, the SSH user name does.
    agent: str | None = None
    #: The name of the OAuth client that acts for it, if one does.
    client: str = ""


@frozen
class Caller:
    """A principal, or an anonymous client, on one protocol."""

    #: None for an anonymous caller.
    principal: Principal | None = None
    #: The protocol: `ssh`, `sftp`, `mcp`, `api`, `web` or `library`.
    door: str = "library"
    #: The SSH user name. The client chooses it, so it grants nothing.
    user: str = ""
    address: str = ""
    #: Names the open connection or MCP session, which keeps its own base for conflict checks.
    session: str = ""
    #: When that was opened, in seconds since the epoch; 0 if unknown.
    session_started: float = 0.0

    @property
    def name(self) -> str:
        return self.principal.name if self.principal else "anonymous"

    @property
    def agent_name(self) -> str:
        """Which of its principal's agents this is."""
        if self.principal and self.principal.agent is not None:
            return self.principal.agent
        return self.user

    @property
    def agent(self) -> str:
        """The key under which the versions that this agent has read are recorded."""
        return f"{self.principal.id if self.principal else 'anonymous'}/{self.agent_name}"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Caller":
        principal = values["principal"] and Principal(**values["principal"])
        return cls(**{**values, "principal": principal})
