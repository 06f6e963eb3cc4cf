"""Ingested folders and git repositories, served read-only under /sources.

One node needs no database for them; `shared` keeps several nodes alike.
"""
