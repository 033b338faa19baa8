"""A data flow's components as a package stores them, alike for the 2005/2008 and the 2012+ formats."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from xml.etree.ElementTree import Element


class Unsupported(Exception):
    """A part of a package cannot be carried over. The message says why, and goes to the job's todo list."""


def unescape(text: str) -> str:
    """Decode `_xHHHH_`, which holds UTF-16 code units."""
    units = re.sub(r"_x([0-9A-Fa-f]{4})_", lambda found: chr(int(found[1], 16)), text)
    return whole_characters(units)


def whole_characters(units: str) -> str:
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")


class Settings:
    """Named values of an element. Case does not count in the names, and an empty value is an unset one."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = {name.lower(): value for name, value in values.items()}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._values

    def __getitem__(self, name: str) -> str:
        return self._values.get(name.lower(), "")

    def flag(self, name: str, default: bool = False) -> bool:
        return self[name].strip().lower() in ("true", "1", "-1") if self[name] else default

    def whole(self, name: str, default: int = 0) -> int:
        if self[name] and not re.fullmatch(r"\s*-?[0-9]{1,18}\s*", self[name], re.ASCII):
            raise Unsupported(f"its {name} is not a whole number")
        return int(self[name] or default)

    def fraction(self, name: str, default: float = 0.0) -> float:
        if self[name] and not re.fullmatch(r"[01]|0?[.,][0-9]+|1[.,]0*", self[name].strip()):
            raise Unsupported(f"its {name} is not a number from 0 to 1")
        # SSIS keeps these as 32-bit floats, so 0.8 may be stored as 0.800000011920929.
        return round(float(self[name].strip().replace(",", ".") or default), 6)

    def locale_id(self, inherited: int) -> int:
        """-1, or nothing, stands for the container's locale."""
        return int(self["LocaleID"]) if re.fullmatch(r"[1-9][0-9]{0,8}", self["LocaleID"]) else inherited

    def link(self, name: str) -> str:
        """The id of the column that a property points at: `72` in old packages and `#{id}` in new ones."""
        return self[name][2:-1] if self[name].startswith("#{") else self[name]


class Node(Settings):
    """A component, an input, an output or a column, with its attributes and its properties."""

    def __init__(self, element: Element) -> None:
        values = dict(element.attrib)
        for entry in element.iterfind("properties/property"):
            text = "" if entry.get("dataType") == "System.Null" else entry.text or ""
            values[entry.get("name", "")] = unescape(text) if entry.get("state") == "escaped" else text
        super().__init__(values)
        self.id = element.get("refId") or element.get("id", "")
        self.name = element.get("name") or element.get("cachedName", "")
        self.lineage = element.get("lineageId", self.id)


class Port(Node):
    """An input or an output. `external` holds the columns of the table or file behind it."""

    def __init__(self, element: Element) -> None:
        super().__init__(element)
        self.columns = [Node(column) for column in element.iterfind(f"{element.tag}Columns/{element.tag}Column")]
        self.external = {n.id: n for n in map(Node, element.iterfind("externalMetadataColumns/externalMetadataColumn"))}
        self.is_error = self.flag("isErrorOut")
        self._lineages = {column.id: column.lineage for column in self.columns}

    def lineage_of(self, link: str) -> str:
        """Properties point at an input column by its own id or by the lineage id of what it carries."""
        return self._lineages.get(link, link)

    def sorted_by(self, position: str = "sortKeyPosition") -> list[Node]:
        """The sort keys in order. A column's position is 0 if it is no key, and negative if it descends."""
        places = {column: column[position].lstrip("-0") for column in self.columns}
        return sorted(filter(places.get, places), key=lambda column: places[column].zfill(9))

    def external_name(self, column: Node) -> str:
        return self.external.get(column["externalMetadataColumnId"], column).name


class Component(Node):
    def __init__(self, element: Element) -> None:
        super().__init__(element)
        self.inputs = [Port(port) for port in element.iterfind("inputs/input")]
        self.outputs = [Port(port) for port in element.iterfind("outputs/output")]
        self.connections = [Node(connection) for connection in element.iterfind("connections/connection")]

    @property
    def connection(self) -> str:
        """The id of its connection manager, if it has one."""
        return self.connections[0]["connectionManagerID"] if self.connections else ""

    @property
    def table(self) -> str:
        """The table or sheet of a source or a destination."""
        return self["OpenRowset"] or self["TableOrViewName"] or self["BulkInsertTableName"]

    @property
    def reads(self) -> bool:
        """Sources and lookups read through their connection; a destination has no output but for errors."""
        return not all(port.is_error for port in self.outputs)

    @property
    def input(self) -> Port:
        if not self.inputs:
            raise Unsupported("it has no input")
        return self.inputs[0]

    @property
    def output(self) -> Port:
        """The first output that is not for errors."""
        for port in self.outputs:
            if not port.is_error:
                return port
        raise Unsupported("it has no output")


@dataclass(frozen=True)
class Pipeline:
    """`feeds` maps the id of an input to the id of the output that it is connected to."""

    components: list[Component]
    feeds: dict[str, str]

    @cached_property
    def starts(self) -> set[str]:
        return set(self.feeds.values())


def read_pipeline(element: Element) -> Pipeline:
    return Pipeline(
        [Component(component) for component in element.iterfind("components/component")],
        {path.get("endId", ""): path.get("startId", "") for path in element.iterfind("paths/path")},
    )
