"""The shell: `syntax`, then `expand`, then `interpret`."""
