"""From the columns that a user names to the `Roles` of the packed ones."""

import re
from collections.abc import Sequence

from fuzzyspark.channels import LEFT, RIGHT, Side
from fuzzyspark.engine.intake import Intake
from fuzzyspark.errors import ConfigError
from fuzzyspark.pipeline.options import Options
from fuzzyspark.roles import Ordering, Roles
from fuzzyspark.settings import GroupSettings, LookupSettings

Sources = Sequence[tuple[str, ...]]  # for each value to match on, the columns that it is made of


def lookup_roles(left: Intake, right: Intake, options: Options[LookupSettings]) -> dict[Side, Roles]:
    ours = [column.input_columns for column in options.spec.on]
    theirs = [column.reference_columns for column in options.spec.on]
    settings, decisions = options.settings, options.decisions
    return {
        LEFT: side_roles(left, ours, settings.key, decisions.keys(0), _on_the_clock(left, ours, right, theirs)),
        RIGHT: side_roles(
            right, theirs, settings.reference_key, decisions.keys(1), _on_the_clock(right, theirs, left, ours)
        ),
    }


def side_roles(
    intake: Intake, on: Sources, key: str | None, pinned: tuple[str, ...] = (), on_the_clock: Sequence[str] = ()
) -> Roles:
    """For either table of a lookup."""
    texts = intake.texts_to_match(on, on_the_clock)
    return Roles(texts, _by_key(intake, key), typical=False, key=key and intake.text(key), pinned=pinned)


def group_roles(intake: Intake, options: Options[GroupSettings]) -> Roles:
    settings = options.settings
    return Roles(
        intake.texts_to_match([column.input_columns for column in options.spec.on]),
        ordering=_ordering(intake, settings.canonical) + _by_key(intake, settings.key),
        typical=settings.canonical == "typical",
        key=settings.key and intake.text(settings.key),
        source=settings.one_per and intake.text(settings.one_per),
        apart=settings.one_per is not None,
        consecutive=settings.consecutive_keys,
        as_read=settings.key is not None or settings.consecutive_keys,
        pinned=options.decisions.keys(0, 1),
    )


def _on_the_clock(intake: Intake, on: Sources, other: Intake, counterparts: Sources) -> list[str]:
    """Instants are compared in UTC. Against dates or text, which have no zone, they are read off their own clocks."""
    paired = ((name, theirs[0]) for ours, theirs in zip(on, counterparts, strict=True) for name in ours)
    return [name for name, counterpart in paired if intake.is_instant(name) and not other.is_instant(counterpart)]


def _by_key(intake: Intake, key: str | None) -> Ordering:
    return ((intake.sortable(key), "ascending"),) if key else ()


def _ordering(intake: Intake, canonical: str | Sequence[str]) -> Ordering:
    if canonical == "typical":
        return ()
    if canonical == "complete":
        return ((intake.filled(), "descending"),)
    ordering = []
    for item in [canonical] if isinstance(canonical, str) else canonical:
        if not isinstance(item, str):
            raise ConfigError("canonical takes 'typical', 'complete' or column names, as in ['updated desc', 'id']")
        directed = None if item in intake.names else re.fullmatch(r"(?is)(.*?)\s+(asc|desc)", item)
        name, direction = (directed[1], directed[2].lower()) if directed else (item, "asc")
        if canonical is item and name not in intake.names:
            raise ConfigError(f"canonical is {item!r}; use 'typical', 'complete' or a list of columns")
        ordering += [(packed, f"{direction}ending") for packed in intake.sort_keys(name)]
    return tuple(ordering)
