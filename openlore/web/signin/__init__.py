"""Signing in with a browser, and the pages for people who have.

`tickets`, `passkeys`, `browsers` and `links` hold the state, all of it in the database, so that
any node can answer any step. Each operation takes an open connection, and raises a `Refusal`.
"""
