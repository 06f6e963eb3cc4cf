"""The executables, `openlore` and `lore`. This module imports nothing, so that hooks start fast."""
