"""Signing in with a browser: passkeys, OIDC, one-time links, and the routes of the client."""
