"""Sessions, and the daemon's side of the workers that run their commands."""
