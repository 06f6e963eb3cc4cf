"""The server's durable state, in SQLite or PostgreSQL. Each query takes an open connection."""
