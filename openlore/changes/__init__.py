"""The only way to write: authorise, check the base, hold for approval if a rule says so, journal,
swap the files, announce. `commit.py` has those steps in order.
"""
