"""The errors that fuzzyspark raises on purpose. Each message is one line: the cause, then the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class FuzzySparkError(Exception):
    """The base of every error below."""


class ConfigError(FuzzySparkError, ValueError):
    """An argument, option or job file is wrong."""


class NeedsSpark(ConfigError):
    """The local engine cannot do this. Raised before any matching, it moves a command with `--engine auto` to Spark."""


class DataError(FuzzySparkError, ValueError):
    """The data cannot be read or matched as it is."""


class LimitError(FuzzySparkError):
    """The input is past a documented limit."""


class StoreError(FuzzySparkError):
    """A stored index or group state cannot be used or written."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one or, failing that, a list."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    shown = [repr(choice) for choice in by_folded.values()]
    return f"choose from {', '.join(shown[:20])}{', ...' if len(shown) > 20 else ''}"
