"""Jobs: whole data flows. `load` reads one from TOML, each command builds one, and `runner` carries it out."""

from fuzzyspark.job.loading import load, parse
from fuzzyspark.job.steps import Job, Step

__all__ = ["Job", "Step", "load", "parse"]
