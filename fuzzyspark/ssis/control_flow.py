"""What the tasks around a data flow mean for its job: emptied tables, other SQL and loops."""

import re
import textwrap
from collections.abc import Iterator
from typing import Any

from fuzzyspark.ssis.databases import database_of
from fuzzyspark.ssis.draft import Draft
from fuzzyspark.ssis.pipeline import Component
from fuzzyspark.ssis.scope import holds_secret
from fuzzyspark.ssis.statements import Statement, name_parts, names_in
from fuzzyspark.ssis.tasks import Task

QUOTE_LENGTH = 300
DEFAULT_SCHEMA = "dbo"
# Procedures such as sp_addlogin take a password as a bare argument.
_ABOUT_LOGINS = re.compile(r"login|password|secret|credential", re.IGNORECASE)


def load_mode(draft: Draft, component: Component) -> dict[str, Any]:
    """A table's `mode`: "overwrite" if the package empties it just before this flow loads it."""
    flow, effects = draft.flow.task, set()
    for task, statement in _touching(draft, component, frozenset(name_parts(component.table)[-1:])):
        if statement.effect == "unknown" and flow.precedes(task):
            continue
        if _in_another_schema(statement.table, name_parts(component.table)):
            continue
        draft.handled.add((task, statement))
        rivals = [other for other in _other_loaders(draft, component) if not other.precedes(task)]
        if not _prepares(draft, task, statement, component):
            _block(draft, component, task, statement, "may change its table; do that outside the job, or set mode")
        elif first := next((other for other in rivals if task.precedes(other) and other.precedes(flow)), None):
            draft.note(component, f"it adds to the rows that {first.name!r} loads; run that flow's job first")
        elif all(flow.precedes(other) for other in rivals):
            effects.add(statement.effect)
        else:
            _block(draft, component, task, statement, "empties a table that several destinations load; unite them")
    if effects == {"reseed"}:
        draft.block(component, "the package runs DBCC CHECKIDENT on its table but keeps the rows; do that outside")
    if not effects & {"truncate", "delete"}:
        return {"mode": "append"}
    return {"mode": "overwrite", "restart_identity": bool(effects & {"truncate", "reseed"}) or None}


def check_read(draft: Draft, component: Component, table: str, query: str) -> None:
    """Stop the job if the package prepares, with SQL, a table that the component reads."""
    names = frozenset(name_parts(table)[-1:] if table else _tables_in(query))
    for task, statement in _touching(draft, component, names):
        if draft.flow.task.precedes(task) or _in_another_schema(statement.table, name_parts(table)):
            continue
        draft.handled.add((task, statement))
        _block(draft, component, task, statement, "may change what it reads; do that before the job")


def report_the_rest(draft: Draft) -> None:
    """Name what else the control flow does. Call this once the flow's components are translated."""
    flow = draft.flow.task
    for loop in flow.loops:
        if draft.has_computed_connection:  # the job then has a variable with no default, to be set for each pass
            draft.notes.append(f"the job is one pass of the loop {loop.name!r}; run it once for each")
        else:
            draft.todo.append(f"the loop {loop.name!r} repeats this data flow, but the job runs once; repeat it")
    if not flow.always_runs:
        draft.notes.append("the package runs this data flow only under a condition, which the job does not test")
    for task in draft.package.tasks:
        left = [s for s in task.statements if s.effect != "none" and (task, s) not in draft.handled]
        if not task.statements and task not in flow.with_containers:
            draft.notes.append(f"the task or container {task.name!r} is outside the data flow and is not run")
        elif left and not task.disabled:
            quotes = "; ".join(textwrap.shorten(_quoted(statement), 70, placeholder=" ...") for statement in left)
            draft.notes.append(f"this SQL of the task {task.name!r} is not run: {quotes}")


def _touching(draft: Draft, component: Component, names: frozenset[str]) -> Iterator[tuple[Task, Statement]]:
    for task in draft.package.tasks:
        for statement in [] if task.disabled else task.statements:
            if statement.effect == "unknown":
                if _same_database(draft, task.connection, component.connection):
                    yield task, statement
            elif statement.effect != "none" and statement.names & names:
                yield task, statement


def _prepares(draft: Draft, task: Task, statement: Statement, component: Component) -> bool:
    """Whether a plain statement runs on the component's table once before every run of the flow."""
    return (
        _same_table(statement.table, name_parts(component.table))
        and _same_database(draft, task.connection, component.connection)
        and task.precedes(draft.flow.task)
        and task.always_runs
        and task.loops == draft.flow.task.loops
    )


def _other_loaders(draft: Draft, component: Component) -> Iterator[Task]:
    """The data flow of each other destination that may be the same table."""
    table = name_parts(component.table)
    for flow in draft.package.flows:
        for other in flow.pipeline.components if flow is draft.flow or not flow.task.disabled else []:
            parts = name_parts(other.table) if other.inputs and other is not component else ()
            if parts and parts[-1:] == table[-1:] and not _in_another_schema(parts, table):
                yield flow.task


def _same_database(draft: Draft, one: str, other: str) -> bool:
    first, second = (draft.package.connections.get(key) for key in (one, other))
    if first is None or second is None:  # a project's connection, which a data flow calls "{GUID}:external"
        return one.partition(":")[0] == other.partition(":")[0]
    return first is second or (database_of(first) is not None and database_of(first) == database_of(second))


def _same_table(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return bool(one) and (one == other or (DEFAULT_SCHEMA, *one) == other or one == (DEFAULT_SCHEMA, *other))


def _in_another_schema(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return len(one) == len(other) == 2 and one[0] != other[0]


def _tables_in(query: str) -> frozenset[str]:
    """The names that may be tables: all that follow the first FROM, less the words that other statements have too."""
    common = {"from", "where", "select", "join", "on", "and", "or", "not", "null", "as", "in", "is", DEFAULT_SCHEMA}
    return names_in(re.split(r"(?i)\bfrom\b", query, maxsplit=1)[-1]) - common


def _block(draft: Draft, component: Component, task: Task, statement: Statement, remark: str) -> None:
    draft.block(component, f"the task {task.name!r} runs `{_quoted(statement)}`, which {remark}")


def _quoted(statement: Statement) -> str:
    if holds_secret(statement.text) or ("'" in statement.text and _ABOUT_LOGINS.search(statement.text)):
        return "SQL that seems to hold a password"
    text = " ".join(statement.text.split())
    return text if len(text) <= QUOTE_LENGTH else f"{text[:QUOTE_LENGTH]} ..."
