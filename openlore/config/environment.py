"""The variables that configure docs-ssh, and the keys that they stand for."""

_OIDC_KEYS = ("issuer", "client_id", "client_secret", "provider", "scope")

#: Dotted keys, by variable. They override the file, and flags override them.
VARIABLES = {
    "VIEWER_PUBLIC_ORIGIN": "public_url",
    **{f"DOCS_SSH_OIDC_{key.upper()}": f"oidc.{key}" for key in _OIDC_KEYS},
}
