"""Every way to prove an identity: keys, tokens, passkeys, sessions and OAuth grants.

All state is in the database, so any node can answer any step. Secrets are stored as hashes.
`stored` lists the kinds, and checks, revokes and prunes them.
"""
