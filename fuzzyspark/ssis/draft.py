"""A job file in the making, and the columns that flow through it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fuzzyspark.ssis.locales import Locale
from fuzzyspark.ssis.package import Flow, Package
from fuzzyspark.ssis.pipeline import Component, Node, Port, Settings, Unsupported
from fuzzyspark.ssis.statements import Statement
from fuzzyspark.ssis.tasks import Task
from fuzzyspark.ssis.values import Value, column_type, identifier


class Names:
    """Hands out names that differ from all earlier ones, even with case ignored, as Spark needs of columns."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._last = {name.casefold(): 1 for name in taken}

    def new(self, wish: str) -> str:
        name = wish = wish or "unnamed"
        while name.casefold() in self._last:
            self._last[wish.casefold()] += 1
            name = f"{wish}_{self._last[wish.casefold()]}"
        self._last[name.casefold()] = 1
        return name


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    nullable: bool = True

    @property
    def value(self) -> Value:
        return Value(identifier(self.name), self.type, nullable=self.nullable)


@dataclass(frozen=True)
class Stream:
    """The rows on a path: the step that gives them, and their columns by lineage id."""

    step: str
    fields: dict[str, Field]
    sorted_by: tuple[str, ...] = ()

    def __getitem__(self, lineage: str) -> Field:
        if lineage not in self.fields:
            raise Unsupported("it uses a column that its input does not have")
        return self.fields[lineage]

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields.values()}

    def names(self) -> Names:
        return Names(field.name for field in self.fields.values())


def new_fields(columns: Iterable[Node], names: Names) -> dict[str, Field]:
    return {column.lineage: Field(names.new(column.name), column_type(column)) for column in columns}


def selection(sql: str, name: str) -> str:
    """An entry of `columns` that gives `sql` the name `name`."""
    if sql != identifier(name):
        return f"{sql} AS {identifier(name)}"
    return name if re.fullmatch(r"\w+", name) else sql


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:60].rstrip("_")


@dataclass
class Section:
    kind: str
    name: str
    keys: dict[str, Any]
    comments: dict[str, str] = field(default_factory=dict)


@dataclass
class Draft:
    """`todo` holds what stops the job from giving the package's rows; `notes` what else was not carried over."""

    package: Package
    flow: Flow
    sections: list[Section] = field(default_factory=list)
    streams: dict[str, Stream] = field(default_factory=dict)
    todo: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    step_names: Names = field(default_factory=Names)
    variable_names: dict[str, str] = field(default_factory=dict)
    handled: set[tuple[Task, Statement]] = field(default_factory=set)  # SQL that became a mode or a todo
    has_computed_connection: bool = False

    def locale(self, settings: Settings) -> Locale:
        """The locale of a component or a connection, which is the data flow's unless it has its own."""
        return Locale(settings.locale_id(self.flow.task.locale_id))

    def add(self, kind: str, title: str, keys: dict[str, Any], comments: dict[str, str] | None = None) -> str:
        """Add a section without its empty keys, and return its name."""
        name = self.step_names.new(slug(title) or kind)
        kept = {key: value for key, value in keys.items() if value is not None and value not in ([], {})}
        if "copy" in keys:  # the one key whose absence does not mean "none"
            kept.setdefault("copy", [])
        self.sections.append(Section(kind, name, kept, comments or {}))
        return name

    def variable_name(self, owner: str, wish: str) -> str:
        """The job's variable for something of the package. Unlike things get unlike names."""
        if owner not in self.variable_names:
            self.variable_names[owner] = Names(self.variable_names.values()).new(wish)
        return self.variable_names[owner]

    def note(self, component: Component, remark: str) -> None:
        self.notes.append(f"{component.name!r}: {remark}")

    def block(self, component: Component, remark: str) -> None:
        self.todo.append(f"{component.name!r}: {remark}")

    def arriving(self, port: Port) -> Stream | None:
        return self.streams.get(self.flow.pipeline.feeds.get(port.id, ""))

    def rows(self, port: Port) -> Stream:
        if (stream := self.arriving(port)) is None:
            raise Unsupported(f"its input {port.name!r} is not connected")
        return stream

    def is_used(self, port: Port) -> bool:
        return port.id in self.flow.pipeline.starts

    def redirect(self, component: Component, rows: Stream) -> None:
        """Send `rows` to the component's error output."""
        for port in component.outputs:
            if port.is_error and self.is_used(port):
                self.note(component, "ErrorCode and ErrorColumn are null")
                self.blank(component, port, rows)

    def blank(self, component: Component, port: Port, rows: Stream, where: str | None = None) -> None:
        """Send `rows` to an output, with nulls in the columns that the output adds."""
        added = new_fields(port.columns, rows.names())
        derive = {field.name: f"CAST(NULL AS {field.type})" for field in added.values()}
        step = self.add(
            "select", f"{component.name} {port.name}", {"from": rows.step, "derive": derive, "where": where}
        )
        self.streams[port.id] = Stream(step, rows.fields | added)
