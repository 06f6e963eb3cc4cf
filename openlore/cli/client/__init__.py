"""The client's side of workspaces. It imports no Twisted and no database, so it starts at once."""
