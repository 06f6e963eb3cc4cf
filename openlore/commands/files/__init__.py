"""Commands that show files and describe them."""
