"""The `lore` executable. This module imports nothing, so that hooks start fast."""
