"""The engine that runs in this process, on threads, for pandas, Polars and Arrow tables."""
