from openlore.cli.subcommands._client import guidance_command

command = guidance_command("setup", "Print the steps that connect a repository to a workspace.")
