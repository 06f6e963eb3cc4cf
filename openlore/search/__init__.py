"""The two index formats, `exact` for grep and `ranked` for search, and what they share."""
