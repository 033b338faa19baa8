"""A job: its steps, in an order that can be run. A job file describes one, and each command builds one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

from fuzzyspark.errors import FuzzySparkError
from fuzzyspark.io import Destination, Source
from fuzzyspark.job.sections import OTHERWISE, Match, Shape


@dataclass(frozen=True)
class Step:
    """One `[kind.name]` section."""

    kind: str
    name: str
    settings: Any
    shape: Shape = field(default_factory=Shape)
    destination: Destination | None = None
    wanted: Sequence[str] = ()  # columns that a source must have, beyond those that later steps need
    title: str | None = None  # heads its summary and its review page; a command's only step has none

    def __str__(self) -> str:
        return f"[{self.kind}.{self.name}]"

    @property
    def needs(self) -> list[tuple[str, list[str]]]:
        return [] if self.kind == "source" else list(self.settings.needs())

    @property
    def outputs(self) -> list[str]:
        """The names by which other steps take its rows."""
        if self.kind == "split":
            return [f"{self.name}.{case}" for case in (*self.settings.cases, OTHERWISE)]
        return [] if self.destination else [self.name]

    @property
    def is_match(self) -> bool:
        return isinstance(self.settings, Match)


@contextmanager
def inside(place: object) -> Iterator[None]:
    """Put the place in front of an error's message."""
    try:
        yield
    except FuzzySparkError as error:
        raise type(error)(f"{place}: {error}") from error.__cause__


@dataclass(frozen=True)
class Job:
    """`overwrite` lets small files, such as reports, be replaced. `todo` lists what an import left to be settled.

    The other fields are for commands, which may do more with the rows than steps can. What they touch is checked with
    the rest, and has its say in the choice of the engine.
    """

    steps: list[Step]
    overwrite: bool = False
    todo: Sequence[str] = ()
    ansi: bool = False  # its SQL fails on a bad cast, an overflow or a division by zero, whatever Spark's default
    other_inputs: Sequence[str] = ()  # small files that are read
    other_files: Sequence[str] = ()  # small files that are written
    other_stores: Sequence[str] = ()
    other_destinations: Sequence[Destination] = ()
    blame: Callable[[Step], AbstractContextManager[None]] = inside  # words a step's errors for the user

    def source(self, name: str) -> Step:
        return next(step for step in self.steps if step.kind == "source" and step.name == name)

    def after(self, first: Step) -> list[Step]:
        """The steps whose rows come from those of `first`."""
        later: list[Step] = []
        for step in self.steps:
            if any(name in each.outputs for name, _ in step.needs for each in (first, *later)):
                later.append(step)
        return later

    @property
    def sources(self) -> list[Source]:
        return [step.settings for step in self.steps if step.kind == "source"]

    @property
    def destinations(self) -> list[Destination]:
        return [*(step.destination for step in self.steps if step.destination), *self.other_destinations]

    @property
    def matches(self) -> list[Step]:
        return [step for step in self.steps if step.is_match]

    @property
    def stores(self) -> list[str]:
        """The paths of its stored indexes and group states."""
        return [*(path for step in self.matches for path in step.settings.stores), *self.other_stores]

    @property
    def scratch(self) -> str | None:
        """For the steps that have no such key: the first that a lookup or a grouping names."""
        return next(filter(None, (step.settings.scratch for step in self.matches)), None)

    @property
    def unused(self) -> list[str]:
        """The names of rows that no step takes."""
        used = {name for step in self.steps for name, _ in step.needs}
        return [name for step in self.steps for name in step.outputs if name not in used]
