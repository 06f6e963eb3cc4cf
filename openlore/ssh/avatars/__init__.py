"""The three things that a session channel can be: a command, a shell or SFTP."""
