"""The pool of worker processes: starting them, and the order in which commands get one."""
