from openlore.cli.subcommands._client import guidance_command

command = guidance_command("skill", "Print a SKILL.md that teaches an agent the workspace.")
