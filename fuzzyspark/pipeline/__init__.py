"""The two tasks, each on one page: `lookup.py` and `group.py`. The other modules are their steps."""
