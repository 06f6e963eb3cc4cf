"""Rules for Markdown files that a folder can ask for: the Open Knowledge Format, and skills."""
