"""Small commands that read no files: numbers, dates, names and facts about the session."""
