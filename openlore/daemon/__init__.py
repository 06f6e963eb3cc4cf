"""The running server's parts: its services, its listening ports and its start-up banner."""
