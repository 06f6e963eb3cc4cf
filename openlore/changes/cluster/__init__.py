"""Several nodes on one PostgreSQL database, each serving its own copy of the writable folders."""
