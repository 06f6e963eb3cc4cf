# The same on every node. The password goes in ~/.pgpass or PGPASSWORD.
database: postgresql://openlore@10.0.0.20/openlore
host: 0.0.0.0
public_url: https://lore.example.com
workspaces:
  enabled: true
proxy:
  # HAProxy's address. It names the client by the PROXY protocol and by X-Forwarded-For.
  trusted: [10.0.0.10]
  protocol: [ssh]
