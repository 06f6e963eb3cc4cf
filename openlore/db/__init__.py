"""The server's durable state, in SQL. Every query here takes an open connection."""
