"""Incremental grouping: new rows join stored groups, and only the groups that they touch are formed again.

Beside what every store has, a state keeps each row's `answers` (the newest counts) with its `group`, and as `others`
what its shard needs of canonical rows that lie elsewhere, so that the current table is read without a shuffle.
"""
