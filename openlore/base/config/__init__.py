"""What an operator can set, and how openlore.yml is read."""
