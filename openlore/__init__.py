"""Documents as a filesystem for coding agents."""
