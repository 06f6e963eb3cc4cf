# OpenLore behind the Caddyfile in this folder.
docs: ./docs
# For SSH. It opens port 8080 too, so let the firewall admit only 80, 443 and 2222.
host: 0.0.0.0
public_url: https://docs.example.com
# Limits and the audit log then see each client's address rather than Caddy's.
proxy:
  trusted: [127.0.0.1]
