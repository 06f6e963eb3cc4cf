"""One module for each subcommand of `openlore`. Each exports a click `command`."""
