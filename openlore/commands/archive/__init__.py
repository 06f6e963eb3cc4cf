"""Commands that pack files."""
