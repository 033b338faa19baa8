"""`fs.golden`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fuzzyspark.errors import ConfigError
from fuzzyspark.rules import Rule, parse_rule

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["Rule", "golden"]


def golden(
    grouped: DataFrame,
    rules: Mapping[str, str | Rule] | None = None,
    *,
    group: str = "_key_out",
    canonical: str = "_canonical",
) -> DataFrame:
    """One row for each group of a `fs.group` result, with the group's size as `_rows`.

    `rules` gives columns a rule each: "most_frequent", "longest", "sum", "min", "max", `Rule("latest", by=...)` or
    `Rule("priority", by=..., order=[...])`. Other columns keep the canonical row's value, blank or not. The rules skip
    nulls and blank text. Ties go to the canonical row, then to the least value.

    `group` and `canonical` name the group's key and the canonical row's flag. The columns that describe a single
    row's match (`_key_in`, `_score`, `_Similarity_<column>`, the flag) are left out unless they have a rule.
    Starts no Spark job.
    """
    from fuzzyspark.resolve.survivorship import merge_groups

    if not isinstance(rules, Mapping | None):
        raise ConfigError(f"rules is a {type(rules).__name__}; use a dict, as in {{'name': 'longest'}}")
    return merge_groups(grouped, {name: parse_rule(rule) for name, rule in (rules or {}).items()}, group, canonical)
