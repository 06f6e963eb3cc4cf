"""Ingested folders and git repositories, served read-only under /sources.

Like the served folder they belong to one node, and need no database.
"""
