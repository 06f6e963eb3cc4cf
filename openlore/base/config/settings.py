"""The keys of openlore.yml as frozen values. A field's name is its key."""

from pathlib import Path
from typing import Literal

from attrs import field, frozen

from openlore.base.config.file_rules import NOT_A_KEY, FileRules
from openlore.base.config.limits import MIB, Limits, seconds, size
from openlore.base.config.sources import DeclaredSource

ConflictPolicy = Literal["hash", "last_write_wins"]


@frozen
class Override:
    """A flag's or variable's value, for the dotted `key`. A list is separated by commas."""

    key: str
    text: str
    #: The flag or variable, for messages.
    flag: str


@frozen
class Folder:
    """A further folder, served at `/name`."""

    name: str
    path: Path

    @property
    def store_name(self) -> str:
        """The folder's name in the journal."""
        return f"folder/{self.name.strip('/')}"


@frozen
class McpSettings:
    """MCP over HTTP."""

    enabled: bool = True
    path: str = "/mcp"
    #: Whether MCP and the API refuse anonymous callers. Unset, `allow_keyless` decides.
    require_auth: bool | None = None


@frozen
class ApiSettings:
    """The JSON API."""

    enabled: bool = True
    path: str = "/api"


@frozen
class ProxySettings:
    """The reverse proxies in front of the server."""

    #: Addresses and networks that may tell us a client's address.
    trusted: tuple[str, ...] = ()
    #: The ports on which they begin each connection with a PROXY protocol header.
    protocol: tuple[Literal["ssh", "http"], ...] = ()
    #: The HTTP header in which they name the client.
    header: str = "X-Forwarded-For"

    def __attrs_post_init__(self) -> None:
        if self.protocol and not self.trusted:
            raise ValueError("protocol needs trusted, the addresses of the proxies")


@frozen
class KnowledgeSettings:
    """Shared knowledge, served as files."""

    #: The project whose shared levels are served at /knowledge.
    project: Path | None = None


@frozen
class WorkspaceSettings:
    """Accounts, with their projects and homes."""

    enabled: bool = False


@frozen
class PasskeySettings:
    """Signing in to the reader with WebAuthn. `rp` is the relying party."""

    #: Unset, they are on when workspaces are.
    enabled: bool | None = None
    rp_id: str | None = None
    #: The first is the base of printed links.
    rp_origins: tuple[str, ...] = ()
    rp_name: str = "OpenLore"
    lore_path: str = "/lore"
    #: Only ever read: its passkeys are copied into the database.
    passkeys_file: Path = Path("config/passkeys.json")
    session_ttl: float = seconds(24 * 3600)


@frozen
class OidcSettings:
    """Signing in through an OpenID Connect provider."""

    issuer: str = ""
    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    provider: str = "oidc"
    scope: str = "openid email profile"
    session_ttl: float = seconds(12 * 3600)
    #: Unset, it is taken from the provider's metadata.
    token_auth_method: Literal["client_secret_basic", "client_secret_post"] | None = None

    @property
    def enabled(self) -> bool:
        return bool(self.issuer or self.client_id)


@frozen
class TokenSettings:
    """The OAuth server, which is on wherever people can sign in."""

    #: The server's own origin: another spelling of `public_url`.
    issuer: str | None = None
    #: What a workload's token must name in `aud`. By default the MCP endpoint's URL.
    audience: str | None = None
    access_ttl: float = seconds(30 * 60)
    refresh_ttl: float = seconds(720 * 3600)
    #: Hosts whose client ID metadata documents are fetched though their address is private.
    private_client_hosts: tuple[str, ...] = ()


@frozen
class JwksSettings:
    """How an issuer's signing keys are found."""

    mode: Literal["discovery"] = "discovery"


@frozen
class WorkloadIssuer:
    """An OIDC issuer, such as a CI system, whose tokens can be exchanged for ours."""

    issuer_url: str
    jwks: JwksSettings = JwksSettings()


@frozen
class UploadType:
    """A media type that the inbox takes, and the file extensions that go with it."""

    extensions: tuple[str, ...]
    mime: str


@frozen
class InboxSettings:
    """Uploads over HTTP to a docset's inbox."""

    max_upload_size: int = field(default=10 * MIB, metadata={"unit": "binary bytes"})
    allowed_types: tuple[UploadType, ...] = (UploadType((".md", ".markdown"), "text/markdown"),)


@frozen
class SearchSettings:
    """Ranked search."""

    #: The embedding model: a Hugging Face repository, an absolute path, or `off`.
    model: str | None = None


@frozen
class SkillsSettings:
    """Skills collections, and importing skills from git repositories."""

    enabled: bool = False
    #: How long a repeated `skills import` reuses its download.
    remote_check_ttl: float = seconds(60)
    remote_timeout: float = seconds(25)
    #: The size of one imported skill.
    remote_max_bytes: int = field(default=10 * MIB, metadata={"unit": "binary bytes"})
    #: Hosts that may be imported from though their address is private, also by plain HTTP.
    private_hosts: tuple[str, ...] = ()


@frozen
class PluginSettings:
    """go-openlore's section for optional features."""

    skills: SkillsSettings = SkillsSettings()


@frozen
class AuditSettings:
    """Rotation of the audit log."""

    file_size: int = size(16 * MIB)
    #: How many full files are kept beside the current one.
    files: int = 8


@frozen
class HistorySettings:
    """Old versions of files."""

    #: How long a replaced or removed version is kept. Zero keeps it for ever.
    retention: float = seconds(90 * 24 * 3600)


@frozen
class Hook:
    """A command of the operator's, which `sh -c` runs on the host."""

    cmd: str
    timeout: float = seconds(30)
    #: Unset, it is true under `shellexec` and false under `hooks`.
    fail_on_error: bool | None = None
    async_: bool = False
    debounce: float = seconds(2)


@frozen
class HookSettings:
    """The hooks for each event."""

    on_startup: tuple[Hook, ...] = ()
    pre_read: tuple[Hook, ...] = ()
    pre_commit: tuple[Hook, ...] = ()
    post_write: tuple[Hook, ...] = ()
    post_delete: tuple[Hook, ...] = ()
    approval_pending: tuple[Hook, ...] = ()


@frozen
class Settings:
    """All of openlore.yml, with flags and variables applied."""

    docs: Path | None = None
    #: go-openlore's key for the folder that is served, at /, when no other is named.
    writable_dir: Path | None = None
    mount: str = "/docs"
    folders: tuple[Folder, ...] = ()
    sources: tuple[DeclaredSource, ...] = ()
    files: FileRules = FileRules()
    default_cwd: str | None = None

    host: str = "127.0.0.1"
    # A port of 0 turns that listener off.
    port: int = 2222
    http_port: int = 8080
    metrics_host: str = "127.0.0.1"
    # None is port 3000, given up with a warning when it is taken.
    metrics_port: int | None = None
    external_ssh_port: int | None = None
    public_url: str | None = None
    proxy: ProxySettings = ProxySettings()

    host_key_path: Path = Path(".ssh/openlore_ed25519")
    host_cert_file: Path | None = None
    ca_keys_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    allow_keyless: bool = True
    #: Whether an SSH key that nobody knows enters as a guest. Unset, `allow_keyless` decides.
    unknown_identity: Literal["allow", "deny"] | None = None
    auth_file: Path | None = None

    motd: str | None = None
    motd_file: Path | None = None
    skills_dir: Path | None = None
    data_dir: Path = Path(".openlore")
    #: A PostgreSQL URL, which several nodes may share. Unset, it is SQLite in `data_dir`.
    database: str | None = field(default=None, repr=False)

    readonly: bool = True
    #: Lets callers with no credential write, even where other machines can reach the server.
    anonymous_writes: bool = False
    write_conflict_policy: ConflictPolicy = "hash"
    max_jobs: int = 8
    history: HistorySettings = HistorySettings()
    shellexec: HookSettings = HookSettings()
    hooks: HookSettings = HookSettings()
    audit: AuditSettings = AuditSettings()
    workspaces: WorkspaceSettings = WorkspaceSettings()
    knowledge: KnowledgeSettings = KnowledgeSettings()
    passkeys: PasskeySettings = PasskeySettings()
    oidc: OidcSettings = OidcSettings()
    tokens: TokenSettings = TokenSettings()
    oidc_issuers: tuple[WorkloadIssuer, ...] = ()
    inbox: InboxSettings = InboxSettings()
    plugins: PluginSettings = PluginSettings()

    mcp: McpSettings = McpSettings()
    api: ApiSettings = ApiSettings()
    jq_engine: Literal["jq", "pyjq"] = "jq"
    # How the search indexes follow the disk: by inotify where that works, or by polling.
    index: Literal["watch", "poll", "off"] = "watch"
    search: SearchSettings = SearchSettings()
    limits: Limits = Limits()

    #: The file that these settings came from. It is never served.
    config_file: Path | None = field(default=None, metadata=NOT_A_KEY)
    #: The flags and variables that were applied, in order.
    overrides: tuple[Override, ...] = field(default=(), eq=False, repr=False, metadata=NOT_A_KEY)
    #: Where the sources that a program passed to the library are mounted.
    library_mounts: tuple[str, ...] = field(default=(), metadata=NOT_A_KEY)

    @property
    def takes_writes(self) -> bool:
        """Whether anything outside /tmp can be written."""
        return not self.readonly or self.workspaces.enabled

    @property
    def takes_passkeys(self) -> bool:
        """Whether people can sign in with a passkey."""
        chosen = self.passkeys.enabled
        return self.workspaces.enabled if chosen is None else chosen

    @property
    def signs_in(self) -> bool:
        """Whether people can sign in at all."""
        return self.takes_passkeys or self.oidc.enabled or self.workspaces.enabled

    @property
    def keeps_state(self) -> bool:
        """Whether `data_dir` is used. A read-only server with no accounts has no state."""
        return bool(self.auth_file or self.database) or self.takes_writes or self.signs_in

    def private_paths(self) -> tuple[Path, ...]:
        """The server's own files and folders, which no view shows, wherever they lie."""
        paths = (
            self.host_key_path,
            self.tls_key,
            self.auth_file,
            self.config_file,
            self.passkeys.passkeys_file,
            self.data_dir,
        )
        return tuple(path for path in paths if path is not None)
