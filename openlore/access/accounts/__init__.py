"""Tenants, their accounts and projects, and the rights that follow from them.

`people`, `projects`, `keys`, `tokens`, `ssh_sessions` and `logins` hold the operations. Each takes
an open connection and, where rules apply, the `Actor` who asks; each raises `errors.Refusal`.
"""
