# A public, read-only site: no keys, no accounts, no database. Run `openlore` in this folder.
docs: ./docs
host: 0.0.0.0
motd: |
  The Acme documentation. Try `tree` or `grep -ri WORD .`
files:
  allowed: ["*.md", "*.png", "*.svg"]
  # Beside dot-files, credentials and what git ignores, which are never served unasked.
  ignore: ["drafts"]
# Strangers get less than the defaults give.
limits:
  command_time: 10s
  command_memory: 256MiB
  connections_per_address: 16
  idle_time: 5m
  tmp_size: 8MiB
  output_size: 64MiB
