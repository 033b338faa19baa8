"""What `python -m benchmarks.priors` learns from, and how."""
