"""A .dtsx file's data flows, connections, variables and other tasks."""

from collections import defaultdict
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from fuzzyspark.errors import DataError, LimitError
from fuzzyspark.ssis.pipeline import Pipeline, Settings, read_pipeline
from fuzzyspark.ssis.statements import Statement, read_statements
from fuzzyspark.ssis.tasks import Task

MAX_PACKAGE_BYTES = 32 * 2**20
MAX_FLOWS = 200
MAX_COMPONENTS = 2_000
MAX_COLUMNS_CARRIED = 10_000_000
_DTS = "{www.microsoft.com/SqlServer/Dts}"
_SQL_TASK = "{www.microsoft.com/sqlserver/dts/tasks/sqltask}"
# A precedence constraint that tests no expression (EvalOp), and follows success or any ending (Value).
_NO_EXPRESSION, _ON_FAILURE = ("", "2"), "1"


@dataclass(frozen=True)
class Connection:
    """A connection manager. `computed` names its properties that expressions set when the package runs."""

    name: str
    kind: str = ""
    settings: Settings = field(default_factory=lambda: Settings({}))
    columns: list[Settings] = field(default_factory=list)
    computed: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Variable:
    """`value` is None where the saved one cannot be relied on or must not be copied."""

    type_code: str
    value: str | None


@dataclass(frozen=True)
class Flow:
    task: Task
    pipeline: Pipeline
    computed: list[str]


@dataclass
class Package:
    name: str
    flows: list[Flow] = field(default_factory=list)
    connections: dict[str, Connection] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    tasks: list[Task] = field(default_factory=list)  # all but the data flows
    configurations: list[str] = field(default_factory=list)


def read_package(content: bytes) -> Package:
    root = _parse(content)
    package = Package(_settings(root)["ObjectName"])
    tasks_by_id: dict[str, Task] = {}
    constraints = []
    waiting: list[tuple[Element, Task | None]] = [(root, None)]
    while waiting:
        element, container = waiting.pop()
        if element.tag in (_DTS + "Executable", _DTS + "EventHandler"):
            container = _add_task(package, element, container)
            tasks_by_id |= dict.fromkeys(_ids(element), container)
        elif element.tag == _DTS + "PrecedenceConstraint":
            constraints.append(element)
            continue
        elif element.tag == _DTS + "ConnectionManager":
            _add_connection(package, element)
            continue
        elif element.tag in (_DTS + "Variable", _DTS + "PackageParameter"):
            _add_variable(package, element)
        elif element.tag == _DTS + "Configuration":
            package.configurations.append(_settings(element)["ObjectName"])
        waiting += [(child, container) for child in reversed(element) if child.tag.startswith(_DTS)]
    _check_size(package)
    _link(constraints, tasks_by_id)
    return package


def _check_size(package: Package) -> None:
    components = [component for flow in package.flows for component in flow.pipeline.components]
    sizes = {
        "data flows": (len(package.flows), MAX_FLOWS),
        "components and tasks": (len(components) + len(package.tasks), MAX_COMPONENTS),
        "columns, counted at each input and output": (sum(map(_columns_carried, package.flows)), MAX_COLUMNS_CARRIED),
    }
    for what, (count, limit) in sizes.items():
        if count > limit:
            raise LimitError(f"the package has over {limit:,} {what}, the limit; split it into several")


def _columns_carried(flow: Flow) -> int:
    """An upper bound, since a column can travel on to every later input and output without being listed there."""
    outputs = [port for component in flow.pipeline.components for port in component.outputs]
    inputs = sum(len(component.inputs) for component in flow.pipeline.components)
    return sum(len(port.columns) + 1 for port in outputs) * (inputs + len(outputs))


def _parse(content: bytes) -> Element:
    if len(content) > MAX_PACKAGE_BYTES:
        raise LimitError(f"the package is over {MAX_PACKAGE_BYTES >> 20} MB, the limit; split it into several")
    try:
        root = fromstring(content, forbid_dtd=True)
    except DefusedXmlException:
        raise DataError("the file declares a DTD or XML entities, which SSIS never writes; remove them") from None
    except (SyntaxError, LookupError, ValueError) as error:  # defusedxml 0.7.0 has a ParseError class of its own
        raise DataError(f"the file is not readable XML ({error}); give the .dtsx file as SSIS saved it") from None
    if root.tag.endswith("EncryptedData"):
        raise DataError("the package is encrypted; save it with the ProtectionLevel DontSaveSensitive")
    if root.tag != _DTS + "Executable":
        raise DataError("the file is XML but not an SSIS package; give a .dtsx file")
    return root


def _settings(element: Element) -> Settings:
    """Attributes in new packages, and `DTS:Property` children in old ones."""
    values = {name.removeprefix(_DTS): value for name, value in element.attrib.items()}
    return Settings(values | {p.get(_DTS + "Name", ""): p.text or "" for p in element.iterfind(_DTS + "Property")})


def _computed(element: Element) -> list[str]:
    return [entry.get(_DTS + "Name", "") for entry in element.iterfind(_DTS + "PropertyExpression")]


def _ids(element: Element) -> list[str]:
    settings = _settings(element)
    return [key for key in (settings["DTSID"], settings["refId"]) if key]


def _add_task(package: Package, element: Element, container: Task | None) -> Task:
    settings, computed = _settings(element), _computed(element)
    task = Task(
        settings["ObjectName"] or settings["EventName"],
        container,
        disabled=settings.flag("Disabled") or bool(container and container.disabled),
        is_loop=(settings["ExecutableType"] or settings["CreationName"]).upper().endswith("LOOP"),
        conditional=element.tag == _DTS + "EventHandler" or "Disable" in computed,
        locale_id=settings.locale_id(container.locale_id if container else 0),
    )
    if (sql := element.find(f"{_DTS}ObjectData/{_SQL_TASK}SqlTaskData")) is not None:
        task.connection, script = sql.get(_SQL_TASK + "Connection", ""), sql.get(_SQL_TASK + "SqlStatementSource", "")
        task.statements = read_statements(script)
        if sql.get(_SQL_TASK + "SqlStmtSourceType", "DirectInput") != "DirectInput" or "SqlStatementSource" in computed:
            task.statements = [Statement("SQL from a variable, a file or an expression", "unknown")]
    pipeline = element.find(f"{_DTS}ObjectData/pipeline")
    if pipeline is None and container:
        package.tasks.append(task)
    elif pipeline is not None and pipeline.find("components/component") is not None:
        package.flows.append(Flow(task, read_pipeline(pipeline), computed))
    return task


def _link(constraints: list[Element], tasks_by_id: dict[str, Task]) -> None:
    """New packages name a precedence constraint's ends in attributes, and old ones in children."""
    incoming = defaultdict(list)
    for constraint in constraints:
        settings = _settings(constraint)
        children = {_settings(end).flag("IsFrom"): end.get("IDREF") for end in constraint.iterfind(_DTS + "Executable")}
        first, second = children.get(True) or settings["From"], children.get(False) or settings["To"]
        if first in tasks_by_id and second in tasks_by_id:
            incoming[tasks_by_id[second]].append((tasks_by_id[first], settings))
    for task, links in incoming.items():
        for first_task, settings in links:
            task.conditional |= settings["EvalOp"] not in _NO_EXPRESSION or settings["Value"] == _ON_FAILURE
            if settings.flag("LogicalAnd") or len(links) == 1:  # with OR, another constraint may start it sooner
                task.waits_for.append(first_task)


def _add_connection(package: Package, element: Element) -> None:
    outer, inner = _settings(element), element.find(f"{_DTS}ObjectData/{_DTS}ConnectionManager")
    if inner is not None:
        columns = [_settings(column) for column in inner.iter(_DTS + "FlatFileColumn")]
        kind = outer["CreationName"].upper()
        connection = Connection(outer["ObjectName"], kind, _settings(inner), columns, _computed(element))
        package.connections |= dict.fromkeys(_ids(element), connection)


def _add_variable(package: Package, element: Element) -> None:
    settings, saved = _settings(element), element.find(_DTS + "VariableValue")
    if saved is None:
        name, variable = "$Package", Variable(settings["DataType"], settings["ParameterValue"])
    else:
        name, variable = settings["Namespace"], Variable(saved.get(_DTS + "DataType", ""), saved.text or "")
    name += "::" + settings["ObjectName"]
    # Variables of one name in several scopes may differ, and a flow could see any of them.
    if settings.flag("Sensitive") or settings.flag("EvaluateAsExpression") or name in package.variables:
        variable = Variable(variable.type_code, None)
    package.variables[name] = variable
