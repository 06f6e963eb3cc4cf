"""The index under grep, rg and find, as workers read it. `openlore.indexing` writes it."""
