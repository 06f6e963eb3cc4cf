"""Builds the search indexes in background processes, and keeps track of what they lack."""
