"""A stored index: a reference that is normalised and tokenised once, and kept in step as it changes."""
