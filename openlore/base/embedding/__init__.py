"""The local model that turns a text into a vector: `models` finds it, and `embedder` runs it."""
