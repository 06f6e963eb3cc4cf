"""Searching file contents."""
