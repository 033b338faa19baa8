"""Which columns of two results hold their answers, and which are worth showing."""

from collections.abc import Sequence
from dataclasses import dataclass

from fuzzyspark.engine.intake import require_columns
from fuzzyspark.errors import ConfigError
from fuzzyspark.settings import key_column
from fuzzyspark.summaries import Summary

PREFIX = "Ref_"
CLASH = " (1)"  # what SSIS puts after a copied column's name if the input has one of that name
MAX_SHOWN = 16
_GROUP_COLUMNS = ("_key_out", "_group_id")


@dataclass(frozen=True)
class Columns:
    """A result's column names, with the summary of its run if it is a frame that a run returned."""

    role: str
    names: Sequence[str]
    summary: Summary | None = None

    def find(self, *defaults: str) -> str | None:
        """The first of these columns that the result has, under whatever name its run gave it."""
        renamed = self.summary.names if self.summary else {}
        return next((name for default in defaults if (name := renamed.get(default, default)) in self.names), None)

    def is_copied(self, name: str) -> bool:
        added = self.summary.names.values() if self.summary else ()
        return name.startswith(PREFIX) or name.endswith(CLASH) or name in added

    def shown(self, but: Sequence[str | None]) -> list[str]:
        """The user's own and the copied columns, or as many as fit, which include those that were matched on."""
        names = self.summary.names if self.summary else {}
        scores = [name for default, name in names.items() if default.startswith("_") or default.endswith("_clean")]
        plain = [
            name
            for name in self.names
            if not name.startswith("_")
            and name not in (*but, *scores)
            and not (name.endswith("_clean") and name.removesuffix("_clean") in self.names)
        ]
        matched = [name for name in plain if self.find(f"_Similarity_{name}", f"_Similarity_{original(name)}")]
        return sorted(list(dict.fromkeys([*matched, *plain]))[:MAX_SHOWN], key=plain.index)


@dataclass(frozen=True)
class Named:
    """The columns that the caller names, each as its argument of `fs.compare`."""

    match: str | None
    old_match: str | None
    reference_key: str | None
    group: str | None
    old_group: str | None


def original(copied: str) -> str:
    """A copied column's name in the reference."""
    return copied.removeprefix(PREFIX).removesuffix(CLASH)


def answer_columns(old: Columns, new: Columns, keys: Sequence[str], named: Named) -> tuple[str, str, str]:
    """The task, and the column of each result that holds a row's group or its match."""
    task = _task(new, named)
    if task == "group":
        ours = named.group or new.find(*_GROUP_COLUMNS)
        theirs = named.old_group or (ours if named.group in old.names else old.find(*_GROUP_COLUMNS))
    else:
        ours = named.match or _copied_key(new, keys, named.reference_key)
        spellings = [ours, original(ours) + CLASH, PREFIX + original(ours), original(ours)] if ours else []
        found = (name for name in spellings if name in old.names and not _is_input_key(name, keys))
        theirs = named.old_match or next(found, None)
    argument, what = ("group", "each row's group") if task == "group" else ("match", "the key of each row's match")
    if ours is None or theirs is None:
        result, argument = (new, argument) if ours is None else (old, f"old_{argument}")
        option = "--" + argument.replace("_", "-")
        raise ConfigError(f"it is not plain which column of the {result.role} holds {what}; give {argument} ({option})")
    require_columns(new.names, [ours], new.role)
    require_columns(old.names, [theirs], old.role)
    return task, theirs, ours


def _task(new: Columns, named: Named) -> str:
    is_lookup, is_grouping = named.match or named.old_match or named.reference_key, named.group or named.old_group
    if is_lookup and is_grouping:
        raise ConfigError("match and reference_key are for lookups, and group for groupings; give one kind")
    if is_lookup or is_grouping:
        return "lookup" if is_lookup else "group"
    if new.summary:
        return new.summary.task
    # A run appends its columns, so where one run's result went through another, the last mark is the last run's.
    marks = [name for name in new.names if name in ("_Similarity", *_GROUP_COLUMNS)]
    return "group" if marks and marks[-1] in _GROUP_COLUMNS else "lookup"


def _copied_key(new: Columns, keys: Sequence[str], reference_key: str | None) -> str | None:
    """The copy of the reference's key or, where that is unknown, the only copied column or the key's namesake."""
    if reference_key := reference_key or (new.summary.reference_key if new.summary else None):
        name = new.find(PREFIX + reference_key, reference_key + CLASH, reference_key)
        return None if _is_input_key(name, keys) else name
    copied = [name for name in new.names if name.startswith(PREFIX) or name.endswith(CLASH)]
    namesake = key_column(keys) or ""
    return copied[0] if len(copied) == 1 else new.find(PREFIX + namesake, namesake + CLASH)


def _is_input_key(name: str | None, keys: Sequence[str]) -> bool:
    return name in (*keys, key_column(keys))
