"""The only way to write: authorise, check the precondition, hold for approval if a rule says
so, journal, swap the file, announce. `commit.py` has those steps in order.
"""
