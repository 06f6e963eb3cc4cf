"""Commands for projects and homes."""
