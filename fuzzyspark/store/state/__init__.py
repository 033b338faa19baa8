"""Incremental grouping: new rows join stored groups, and only the groups that they touch are formed again.

Beside what every store has, a state keeps each row's answer with its lasting group id, the merges and splits, and
people's decisions. `run.py` shows a run from top to bottom.
"""
