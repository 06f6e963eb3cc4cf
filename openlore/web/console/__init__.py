"""The console: pages for people who have signed in. Each module adds a few routes."""
