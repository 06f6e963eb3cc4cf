"""Finding text: line by line for grep and rg, and through the indexes."""
