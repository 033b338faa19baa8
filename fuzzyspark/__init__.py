"""Fuzzy lookup and fuzzy grouping on Spark.

Names are imported on first use, so that `fuzzyspark --help` and Spark's workers load only what they need.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fuzzyspark.columns import Cutoff, Exact, Fuzzy
from fuzzyspark.errors import ConfigError, DataError, FuzzySparkError, LimitError, StoreError
from fuzzyspark.rules import Rule

if TYPE_CHECKING:
    from fuzzyspark.api.compare import compare
    from fuzzyspark.api.golden import golden
    from fuzzyspark.api.group import group
    from fuzzyspark.api.index import Index
    from fuzzyspark.api.lookup import lookup
    from fuzzyspark.api.purge import purge
    from fuzzyspark.api.questions import questions
    from fuzzyspark.api.results import release, summary
    from fuzzyspark.api.review import review
    from fuzzyspark.api.similarity import similarity
    from fuzzyspark.api.state_history import group_changes, group_decisions
    from fuzzyspark.model.model import Model
    from fuzzyspark.quality.comparison.result import Comparison
    from fuzzyspark.quality.evaluation import Evaluation, evaluate
    from fuzzyspark.quality.explain import explain, explain_many
    from fuzzyspark.quality.explain.findings import Explanation
    from fuzzyspark.summaries import Summary

_HOMES: dict[str, str] = {
    "compare": "api.compare",
    "Comparison": "quality.comparison.result",
    "golden": "api.golden",
    "review": "api.review",
    "group": "api.group",
    "group_changes": "api.state_history",
    "group_decisions": "api.state_history",
    "purge": "api.purge",
    "Index": "api.index",
    "lookup": "api.lookup",
    "questions": "api.questions",
    "release": "api.results",
    "summary": "api.results",
    "similarity": "api.similarity",
    "Summary": "summaries",
    "Model": "model.model",
    "Evaluation": "quality.evaluation",
    "evaluate": "quality.evaluation",
    "explain": "quality.explain",
    "explain_many": "quality.explain",
    "Explanation": "quality.explain.findings",
}

__all__ = [
    "Comparison",
    "ConfigError",
    "Cutoff",
    "DataError",
    "Evaluation",
    "Exact",
    "Explanation",
    "Fuzzy",
    "FuzzySparkError",
    "Index",
    "LimitError",
    "Model",
    "Rule",
    "StoreError",
    "Summary",
    "compare",
    "evaluate",
    "explain",
    "explain_many",
    "golden",
    "group",
    "group_changes",
    "group_decisions",
    "lookup",
    "purge",
    "questions",
    "release",
    "review",
    "similarity",
    "summary",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fuzzyspark' has no attribute {name!r}")
    return getattr(import_module(f"fuzzyspark.{_HOMES[name]}"), name)
