"""A comparator for each kind of value. Each module is named after its kind, and has it as `COMPARATOR`."""

from functools import lru_cache
from importlib import import_module
from typing import get_args

from fuzzyspark.columns import PLAIN, Kind, Reading
from fuzzyspark.comparators.base import Comparator

KINDS = tuple(kind for kind in get_args(Kind) if kind != "auto")


def comparator_class(kind: str) -> type[Comparator]:
    return Comparator if kind == PLAIN.kind else import_module(f"{__name__}.{kind}").COMPARATOR


def comparator_for(reading: Reading) -> Comparator:
    """Columns that are read alike share one."""
    return _comparator(reading.kind, reading.traits)


@lru_cache(256)
def _comparator(kind: str, traits: tuple[str, ...]) -> Comparator:
    return comparator_class(kind)(Reading(kind, traits))
