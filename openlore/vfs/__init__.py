"""The virtual filesystem: sources, mounted into a view."""
