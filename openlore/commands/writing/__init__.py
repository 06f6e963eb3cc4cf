"""Commands that make and remove files and directories."""
