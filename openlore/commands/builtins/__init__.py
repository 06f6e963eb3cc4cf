"""Shell builtins, and the commands that look into the shell or run other commands."""
