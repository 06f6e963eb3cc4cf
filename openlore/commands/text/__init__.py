"""Commands that transform lines of text."""
