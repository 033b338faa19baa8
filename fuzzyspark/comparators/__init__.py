"""How alike two records are: term statistics, word alignment and similarity."""
