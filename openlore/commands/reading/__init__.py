"""Finding the right passage, and reading no more than that."""
