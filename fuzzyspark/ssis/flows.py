"""Walk each data flow from its sources, and hand every component to its translator."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import product

from fuzzyspark import io, job
from fuzzyspark.errors import DataError, FuzzySparkError
from fuzzyspark.ssis import columns, control_flow, ends, fuzzy, tables
from fuzzyspark.ssis.draft import Draft, Field, Names, Stream, slug
from fuzzyspark.ssis.package import Flow, Package, read_package
from fuzzyspark.ssis.pipeline import Component, Pipeline, Port, Unsupported
from fuzzyspark.ssis.values import column_type, has_sort_key
from fuzzyspark.ssis.writing import to_toml

Translator = Callable[[Draft, Component], None]
# By a component's type, in lower case and without spaces.
_TRANSLATORS: dict[str, Translator] = {
    **dict.fromkeys(["oledbsource", "flatfilesource", "excelsource", "datareadersourceadapter"], ends.source),
    **dict.fromkeys(["oledbdestination", "flatfiledestination", "exceldestination"], ends.destination),
    **dict.fromkeys(["sqlserverdestination", "adonetdestination"], ends.destination),
    **dict.fromkeys(["dataconversion", "dataconvert"], columns.data_conversion),
    **dict.fromkeys(["charactermap", "copycolumn", "copymap"], columns.character_map),
    "derivedcolumn": columns.derived_column,
    "conditionalsplit": columns.conditional_split,
    "multicast": columns.multicast,
    "rowcount": columns.row_count,
    "lookup": tables.lookup,
    **dict.fromkeys(["unionall", "merge"], tables.union_all),
    "mergejoin": tables.merge_join,
    "sort": tables.sort,
    "aggregate": tables.aggregate,
}


@dataclass(frozen=True)
class Imported:
    """One data flow as a job file. `name` is unique in its package and safe in a file name."""

    name: str
    flow: str
    toml: str
    todo: list[str]
    notes: list[str]


def import_package(content: bytes) -> list[Imported]:
    """A job for each data flow. Those that are enabled and have a fuzzy component come first."""
    package = read_package(content)
    if not package.flows:
        raise DataError("the package has no data flow, so there is nothing to import")
    flows = sorted(package.flows, key=lambda f: (not any(map(_is_fuzzy, f.pipeline.components)), f.task.disabled))
    names = Names()
    return [_import_flow(package, flow, names.new(slug(flow.task.name))) for flow in flows]


def _import_flow(package: Package, flow: Flow, name: str) -> Imported:
    draft = Draft(package, flow)
    if flow.task.disabled:
        draft.notes.append("this data flow is disabled in the package")
    draft.notes += [f"the configuration {name!r} is not read; set the variables" for name in package.configurations]
    draft.todo += [f"an expression sets {target!r} when the package runs; check its value" for target in flow.computed]
    for component in _in_order(flow.pipeline):
        _translate(draft, component)
    control_flow.report_the_rest(draft)
    if has_sort_key(to_toml(draft)):
        draft.notes.append("text is ordered as in an English dictionary, which the package's locale may not do")
    _write_loose_ends(draft, name)
    draft.notes, draft.todo = list(dict.fromkeys(draft.notes)), list(dict.fromkeys(draft.todo))
    try:
        _check(to_toml(draft))
    except FuzzySparkError as error:
        draft.todo.append(str(error))
    return Imported(name, flow.task.name, to_toml(draft), draft.todo, draft.notes)


def _check(toml: str) -> None:
    """What `fuzzyspark run` would refuse in the job itself, such as a flow that loads a table that it reads."""
    names = re.findall(r"\$\{(\w+)\}", toml)
    parsed = job.parse(toml, {name: f"jdbc:sqlserver://{name}" if name.endswith("_URL") else name for name in names})
    for source, destination in product(parsed.sources, parsed.destinations):
        if source.url and destination.url:
            io.check_apart(source, destination)


def _in_order(pipeline: Pipeline) -> list[Component]:
    owners = {port.id: component for component in pipeline.components for port in component.outputs}
    graph = {
        component: [owners[start] for port in component.inputs if (start := pipeline.feeds.get(port.id)) in owners]
        for component in pipeline.components
    }
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError:
        raise DataError("the paths of a data flow run in a circle; give the .dtsx file as SSIS saved it") from None


def _is_fuzzy(component: Component) -> bool:
    return "Delimiters" in component


def _translator(component: Component) -> Translator:
    if _is_fuzzy(component):
        return fuzzy.lookup if "MaxOutputMatchesPerInput" in component else fuzzy.grouping
    # Before 2014 the class is a GUID that changes with each version, but the contact text starts with the type.
    labels = component["componentClassID"].split(".")[1:2] + component["contactInfo"].split(";")[:1]
    labels += component["UserComponentTypeName"].split(",")[0].split(".")[-1:]
    for label in labels:
        if found := _TRANSLATORS.get(label.lower().replace(" ", "")):
            return found
    raise Unsupported("components of its type have no counterpart")


def _translate(draft: Draft, component: Component) -> None:
    first = len(draft.sections)
    try:
        _translator(component)(draft, component)
        refused = False
    except Unsupported as problem:
        draft.block(component, f"it is not carried over, as {problem}; do its work in another way")
        del draft.sections[first:]
        for port in component.outputs:
            draft.streams.pop(port.id, None)
        refused = True
    for port in filter(draft.is_used, component.outputs):
        if port.id not in draft.streams:
            if port.is_error and not refused and _redirects_long_text(component):
                draft.block(component, "text that is too long does not reach its error output; add a split on length")
            elif port.is_error and not refused:
                draft.note(component, "its error output gets no rows; a row that it cannot handle fails the job")
            _stand_in(draft, component, port)
        stream, rows = draft.streams[port.id], draft.arriving(component.inputs[0]) if component.inputs else None
        inherited = rows.sorted_by if rows and port["synchronousInputId"] not in ("", "0") else ()
        own = tuple(column.lineage for column in port.sorted_by())
        draft.streams[port.id] = replace(stream, sorted_by=own or inherited)


def _redirects_long_text(component: Component) -> bool:
    nodes = [node for port in (*component.inputs, *component.outputs) for node in (port, *port.columns)]
    return any(node["truncationRowDisposition"] == "RedirectRow" for node in nodes)


def _stand_in(draft: Draft, component: Component, port: Port) -> None:
    """Give an output rows of the right columns, so that the components after it can be translated all the same."""
    inputs = [rows for rows in map(draft.arriving, component.inputs) if rows]
    own = [draft.streams[other.id] for other in component.outputs if other.id in draft.streams]
    with suppress(Unsupported):
        if inputs or own:
            draft.blank(component, port, (inputs or own)[0], "false" if port.is_error else None)
            return
    names, fields = Names(), {}
    for column in port.columns:
        with suppress(Unsupported):
            fields[column.lineage] = Field(names.new(column.name), column_type(column))
    draft.block(component, "its rows need a source; write one in")
    draft.streams[port.id] = Stream(draft.add("source", component.name, {"path": "TODO"}), fields)


def _write_loose_ends(draft: Draft, name: str) -> None:
    """A flow that was only watched in a data viewer has no destination, and would give its user nothing."""
    if any(section.kind == "destination" for section in draft.sections):
        return
    used = set()
    for section in draft.sections:
        origin = section.keys.get("from", [])
        used |= {section.keys.get("reference"), *([origin] if isinstance(origin, str) else origin)}
    for step in dict.fromkeys(stream.step for stream in draft.streams.values()):
        if step not in used:
            path = f"out/{name}-{slug(step)}.csv"
            draft.notes.append(f"the data flow has no destination that can be carried over; its rows go to {path}")
            draft.add("destination", f"{step} out", {"from": step, "path": path})
