"""The document tree in a browser: pages, search, downloads and sandboxed HTML."""
