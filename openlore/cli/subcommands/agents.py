from openlore.cli.subcommands._client import guidance_command

command = guidance_command("agents", "Print a section on the workspace for AGENTS.md.", "AGENTS.md")
