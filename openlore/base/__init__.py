"""What every layer may import: settings, errors, text, files, git and metrics."""
