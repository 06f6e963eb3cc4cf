"""Variables, most of them docs-ssh's, and the keys that they stand for."""

_OIDC_KEYS = ("issuer", "client_id", "client_secret", "provider", "scope")

#: Dotted keys, by variable. They override the file, and flags override them.
VARIABLES = {
    "OPENLORE_DATABASE": "database",
    "VIEWER_PUBLIC_ORIGIN": "public_url",
    **{f"DOCS_SSH_OIDC_{key.upper()}": f"oidc.{key}" for key in _OIDC_KEYS},
}
