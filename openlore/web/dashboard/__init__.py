"""One project's knowledge in a browser, for the person at this machine."""
