"""`lore` and its subcommands. Any command declared as `lore NAME`, in any folder, is one."""
