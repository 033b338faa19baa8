"""What an existing table would not take, or would take at the cost of another table's rows."""

from collections.abc import Callable, Iterable, Sequence

from fuzzyspark.errors import ConfigError
from fuzzyspark.io.databases.dialect import Reference
from fuzzyspark.io.databases.loading import Load


def check_columns(load: Load, families: Sequence[str], *, parses_text: bool) -> None:
    """`families` are those of the rows' columns. `parses_text` is whether text can go to a column of another type."""
    destination, table = load.destination, load.table_columns or ()
    has_trigger = any(column.has_trigger for column in table)
    if has_trigger and not destination.fire_triggers:
        raise ConfigError(f"{destination} has an INSERT trigger; disable it, or set fire_triggers = true")
    for column, family in zip(load.columns, families, strict=True):
        place = f"column {column.name!r} of {destination}"
        if column.is_computed:
            raise ConfigError(f"{place} is computed by the database; leave it out of the rows")
        if column.is_always_numbered and destination.keep_identity is None:
            raise ConfigError(
                f"{place} is numbered by the database; set keep_identity = true to write the rows' values, "
                "or false for new numbers"
            )
        if column.has_default and column.default_sql is None and not destination.keep_nulls:
            raise ConfigError(f"the default of {place} is hidden from this user; grant VIEW DEFINITION on the table")
        converts = (family == "text" and parses_text) or (family, column.family) in destination.database.conversions
        if column.family not in (family, "text") and not converts:
            raise ConfigError(f"{place} is {column.declared}, and the rows have {family} values; cast the column")
    if has_trigger or destination.mode == "merge":  # a trigger may fill a column in, and a merge may add no row
        return
    for column in table:
        is_filled = column in load.columns or column.has_default or column.is_identity or column.is_computed
        if column.is_required and not is_filled:
            raise ConfigError(f"{destination} needs a value in its column {column.name!r}; add it to the rows")


def check_references(load: Load, references: Iterable[Reference], is_used: Callable[[Reference], bool]) -> None:
    """No other table may change through a key. `is_used` says whether any row of a key's child refers to a row."""
    destination = load.destination
    overwrites = destination.mode == "overwrite"
    remedy = 'use mode = "merge" with keys, which leaves its rows alone' if overwrites else 'use missing = "flag"'
    updated = {column.name for column in load.updated.values()} if destination.mode == "merge" else set()
    for key in references:
        child = f"table {key.child}" if key.child else "a table that this user cannot see, or one behind a view"
        if key.is_own and overwrites:
            continue
        if key.follows_delete and destination.deletes_rows:
            raise ConfigError(f"deleting rows of {destination} would delete or change rows of {child}; {remedy}")
        if key.follows_update and key.parent_column in updated:
            raise ConfigError(
                f"updating column {key.parent_column!r} of {destination} would change rows of {child}; "
                "add it to keys, or leave it out of the rows"
            )
        if overwrites and not key.is_deferred and is_used(key):
            raise ConfigError(f"rows of {child} refer to {destination}, so it cannot be emptied; {remedy}")
