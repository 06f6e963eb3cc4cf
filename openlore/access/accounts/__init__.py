"""Tenants, their accounts and projects, and the rights that follow from them.

Each operation takes an open connection and, where roles apply, the `Actor` who asks. It raises a
`Refusal` if the actor may not, or if what was given is not valid.
"""
