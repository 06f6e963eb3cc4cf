"""Several nodes on one PostgreSQL, each with a copy of the docsets that the journal holds."""
