"""A .dtsx file's data flows, connections and variables, and the names of its other tasks."""

from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from fuzzyspark.errors import DataError, LimitError
from fuzzyspark.ssis.pipeline import Pipeline, Settings, read_pipeline

MAX_PACKAGE_BYTES = 32 * 2**20
MAX_FLOWS = 200
MAX_COMPONENTS = 2_000
MAX_COLUMNS_CARRIED = 10_000_000
_DTS = "{www.microsoft.com/SqlServer/Dts}"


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
    name: str
    disabled: bool
    pipeline: Pipeline
    computed: list[str]


@dataclass
class Package:
    name: str
    flows: list[Flow] = field(default_factory=list)
    connections: dict[str, Connection] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)


def read_package(content: bytes) -> Package:
    root = _parse(content)
    package = Package(_settings(root)["ObjectName"])
    waiting = [(root, False)]
    while waiting:
        element, disabled = waiting.pop()
        if element.tag in (_DTS + "Executable", _DTS + "EventHandler"):
            disabled = disabled or _settings(element).flag("Disabled")
            if element is not root:
                _add_task(package, element, disabled)
        elif element.tag == _DTS + "ConnectionManager":
            _add_connection(package, element)
            continue
        elif element.tag in (_DTS + "Variable", _DTS + "PackageParameter"):
            _add_variable(package, element)
        elif element.tag == _DTS + "Configuration":
            package.others.append(f"configuration {_settings(element)['ObjectName']!r}")
        waiting += [(child, disabled) for child in reversed(element) if child.tag.startswith(_DTS)]
    _check_size(package)
    return package


def _check_size(package: Package) -> None:
    components = [component for flow in package.flows for component in flow.pipeline.components]
    sizes = {
        "data flows": (len(package.flows), MAX_FLOWS),
        "components and tasks": (len(components) + len(package.others), MAX_COMPONENTS),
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
    except (ParseError, LookupError, ValueError) as error:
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


def _add_task(package: Package, element: Element, disabled: bool) -> None:
    settings, pipeline = _settings(element), element.find(f"{_DTS}ObjectData/pipeline")
    if pipeline is None:
        kind = "event handler" if element.tag == _DTS + "EventHandler" else "task or container"
        package.others.append(f"{kind} {settings['ObjectName'] or settings['EventName']!r}")
    elif pipeline.find("components/component") is not None:
        package.flows.append(Flow(settings["ObjectName"], disabled, read_pipeline(pipeline), _computed(element)))


def _add_connection(package: Package, element: Element) -> None:
    outer, inner = _settings(element), element.find(f"{_DTS}ObjectData/{_DTS}ConnectionManager")
    if inner is not None:
        columns = [_settings(column) for column in inner.iter(_DTS + "FlatFileColumn")]
        kind = outer["CreationName"].upper()
        connection = Connection(outer["ObjectName"], kind, _settings(inner), columns, _computed(element))
        package.connections |= {key: connection for key in (outer["DTSID"], outer["refId"]) if key}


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
