"""What lore.json says: docsets, identities and grants, and the mounts that follow from them."""
