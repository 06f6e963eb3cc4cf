"""Ingested folders, repositories, sites and packages, served read-only under /sources.

`fetching` makes a copy of any kind, `catalogue` lists the copies, and `service` serves them.
"""
