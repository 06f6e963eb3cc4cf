"""The commands: a module each, in folders. `registry` finds them; `text/rev.py` is a model."""
