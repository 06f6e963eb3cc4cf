"""Wiring: the doors, the features and their ports, as one Twisted service."""
