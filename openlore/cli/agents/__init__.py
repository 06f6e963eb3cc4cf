"""Setting up coding agents in a project, for `openlore connect` and `lore init`."""
