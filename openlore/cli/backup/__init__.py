"""One archive of all that a server has stored, for either database."""
