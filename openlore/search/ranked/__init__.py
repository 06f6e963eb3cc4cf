"""Ranked search: the indexes name the likeliest files, whose passages are then scored in full.

No number in an index depends on more than one file. All statistics are counted for each query,
over the files that it searches, so a file outside the caller's view cannot move a score.
"""
