"""Skills: commands that print instructions for an agent, as Markdown."""
