"""Writes SSIS packages for the tests, in the 2008 format or in the current one."""

import re
from itertools import count
from xml.etree import ElementTree as ET

DTS = "{www.microsoft.com/SqlServer/Dts}"
SQL_TASK = "{www.microsoft.com/sqlserver/dts/tasks/sqltask}"
ET.register_namespace("DTS", DTS[1:-1])
DELIMITERS = " \t\n,.;:-\"'&/\\@!?()<>[]{}|#*^%"


def escaped(text):
    return re.sub(r"\W", lambda found: f"_x{ord(found[0]):04X}_", text)


class Rows(dict):
    """An output: its columns' lineage ids by name."""

    id = None


class Package:
    def __init__(self, old=False):
        self.old, self.numbers = old, count(1)
        self.root = self.dts(None, "Executable", ObjectName="Sample")
        ET.SubElement(self.root, DTS + "Property", {DTS + "Name": "PackageFormatVersion"}).text = "3" if old else "8"

    def bytes(self):
        ET.indent(self.root)
        return ET.tostring(self.root, encoding="utf-8", xml_declaration=True) + b"\n"

    def dts(self, parent, tag, **settings):
        if parent is not None and not self.old and not parent.tag.endswith("ObjectData"):
            found = parent.find(f"{DTS}{tag}s")
            parent = ET.SubElement(parent, f"{DTS}{tag}s") if found is None else found
        element = ET.Element(DTS + tag) if parent is None else ET.SubElement(parent, DTS + tag)
        for name, value in settings.items():
            if self.old:
                ET.SubElement(element, DTS + "Property", {DTS + "Name": name}).text = "-1" if value is True else value
            else:
                element.set(DTS + name, str(value))
        return element

    def connection(self, name, kind, string, columns=(), delimiter=",", **settings):
        key = f"{{{next(self.numbers):08}}}" if self.old else f"Package.ConnectionManagers[{name}]"
        ids = {"DTSID" if self.old else "refId": key}
        outer = self.dts(self.root, "ConnectionManager", ObjectName=name, CreationName=kind, **ids)
        data = ET.SubElement(outer, DTS + "ObjectData")
        inner = self.dts(data, "ConnectionManager", ConnectionString=string, **settings)
        for column in columns:
            end = "\r\n" if column == columns[-1] else delimiter
            self.dts(inner, "FlatFileColumn", ObjectName=column, ColumnDelimiter=escaped(end))
        return key

    def flat_file(self, name, path, columns, **settings):
        usual = {"Format": "Delimited", "ColumnNamesInFirstDataRow": True, "CodePage": "65001"}
        return self.connection(name, "FLATFILE", path, columns, **{**usual, "TextQualifier": "_x0022_", **settings})

    def variable(self, name, type_code, value):
        element = self.dts(self.root, "Variable", Namespace="User", ObjectName=name)
        ET.SubElement(element, DTS + "VariableValue", {DTS + "DataType": str(type_code)}).text = value

    def task(self, name, parent=None, **settings):
        return self.dts(self.root if parent is None else parent, "Executable", ObjectName=name, **settings)

    def sql_task(self, name, connection, script, parent=None, source="DirectInput", **settings):
        task = self.task(name, parent, **settings)
        values = {"Connection": connection, "SqlStatementSource": script, "SqlStmtSourceType": source}
        data = ET.SubElement(task, DTS + "ObjectData")
        ET.SubElement(data, SQL_TASK + "SqlTaskData", {SQL_TASK + key: value for key, value in values.items()})
        return task

    def precede(self, first, second, **settings):
        ends = {}
        for end, task in (("From", first), ("To", second)):
            ends[end] = task.attrib.setdefault(DTS + ("DTSID" if self.old else "refId"), f"{{{next(self.numbers)}}}")
        link = self.dts(self.root, "PrecedenceConstraint", LogicalAnd=True, **settings, **{} if self.old else ends)
        for end, key in ends.items() if self.old else ():
            ET.SubElement(link, DTS + "Executable", {"IDREF": key, DTS + "IsFrom": "-1" if end == "From" else "0"})

    def flow(self, name="Flow", parent=None, **settings):
        task = self.task(name, parent, **settings)
        flow = Flow(self, ET.SubElement(ET.SubElement(task, DTS + "ObjectData"), "pipeline"), f"Package\\{name}")
        flow.task = task
        return flow


def child(parent, path):
    """Add the last element of a path such as inputs/input."""
    group, tag = path.split("/")
    found = parent.find(group)
    return ET.SubElement(ET.SubElement(parent, group) if found is None else found, tag)


class Flow:
    def __init__(self, package, pipeline, ref):
        self.package, self.pipeline, self.ref, self.old = package, pipeline, ref, package.old

    def node(self, parent, path, name, properties=None, **attributes):
        element = child(parent, path)
        ref = f"{parent.get('refId', self.ref)}.{path.split('/')[0]}[{name}]"
        element.attrib = {"id": str(next(self.package.numbers))} if self.old else {"refId": ref}
        element.attrib |= {"name": name, **attributes}
        for key, value in (properties or {}).items():
            entry = child(element, "properties/property")
            entry.set("name", key)
            entry.text = str(value).lower() if isinstance(value, bool) else str(value)
        return element

    def id(self, element):
        return element.get("id" if self.old else "refId")

    def link(self, lineage):
        return lineage if self.old else f"#{{{lineage}}}"

    def expression(self, text, rows):
        """Column names in `text` stand in braces."""
        by_id = text.format_map(
            {name: "#" + lineage if self.old else self.link(lineage) for name, lineage in rows.items()}
        )
        return {"Expression": by_id, "FriendlyExpression": re.sub(r"\{(.*?)\}", r"[\1]", text)}

    def component(self, kind, name, connection=None, **properties):
        class_id = "{00000000-0000-0000-0000-000000000000}" if self.old else "Microsoft." + kind.replace(" ", "")
        element = self.node(
            self.pipeline, "components/component", name, properties, componentClassID=class_id, contactInfo=f"{kind};"
        )
        if connection:
            self.node(element, "connections/connection", "Connection", connectionManagerID=connection)
        return element

    def input(self, component, rows, columns=None, name="Input"):
        port = self.node(component, "inputs/input", name)
        child(self.pipeline, "paths/path").attrib = {"startId": rows.id, "endId": self.id(port)}
        for column, properties in (columns or {}).items():
            self.node(port, "inputColumns/inputColumn", column, properties, lineageId=rows[column])
        return port

    def output(self, component, columns=None, inherited=None, name="Output", properties=None, **attributes):
        """`columns` maps names to a data type (or all attributes) and properties."""
        if inherited is not None:
            attributes["synchronousInputId"] = self.id(component.find("inputs/input"))
        port = self.node(component, "outputs/output", name, properties, **attributes)
        rows = Rows(inherited or {})
        rows.id = self.id(port)
        for column, (kind, settings) in (columns or {}).items():
            described = {"dataType": kind} if isinstance(kind, str) else kind
            element = self.node(port, "outputColumns/outputColumn", column, settings, **described)
            rows[column] = self.id(element)
            element.set("lineageId", rows[column])
        return rows

    def errors(self, component, rows):
        return self.output(component, {"ErrorCode": ("i4", {})}, rows, "Error Output", isErrorOut="true")

    def source(self, name, connection, types, kind="Flat File Source", **properties):
        properties = properties or {"RetainNulls": False}
        return self.output(self.component(kind, name, connection, **properties), {c: (t, {}) for c, t in types.items()})

    def destination(self, name, connection, rows, columns, kind="Flat File Destination", **properties):
        """`columns` maps the destination's columns to those of `rows`."""
        port = self.input(self.component(kind, name, connection, **properties or {"Overwrite": True}), rows)
        for target, column in columns.items():
            external = self.id(self.node(port, "externalMetadataColumns/externalMetadataColumn", target))
            self.node(
                port, "inputColumns/inputColumn", column, lineageId=rows[column], externalMetadataColumnId=external
            )

    def to_file(self, name, path, rows, columns, **settings):
        self.destination(name, self.package.flat_file(name, path, columns, **settings), rows, {c: c for c in columns})

    def to_table(self, name, connection, table, rows, columns, **properties):
        properties = {"AccessMode": 3, "OpenRowset": table} | properties
        self.destination(name, connection, rows, {c: c for c in columns}, "OLE DB Destination", **properties)

    def derive(self, name, rows, new=None, replaced=None):
        component = self.component("Derived Column", name)
        self.input(component, rows, {c: self.expression(text, rows) for c, text in (replaced or {}).items()})
        added = {c: (kind, self.expression(text, rows)) for c, (kind, text) in (new or {}).items()}
        return self.output(component, added, rows)

    def convert(self, name, rows, new, origin, kind, on_error="FailComponent"):
        component = self.component("Data Conversion", name)
        self.input(component, rows, {origin: {}})
        described = {"dataType": kind, "errorRowDisposition": on_error}
        added = {new: (described, {"SourceInputColumnLineageID": self.link(rows[origin])})}
        return self.output(component, added, rows), self.errors(component, rows)

    def split(self, name, rows, on_error="FailComponent", **cases):
        component = self.component("Conditional Split", name)
        self.input(component, rows)
        # The file's order is not the order of evaluation.
        listed = [(case, {**self.expression(cases[case], rows), "EvaluationOrder": i}) for i, case in enumerate(cases)]
        if on_error != "FailComponent":
            listed = [(case, properties | {"errorRowDisposition": on_error}) for case, properties in listed]
        listed.append(("Default", {"IsDefaultOut": True}))
        outputs = [self.output(component, {}, rows, case, properties) for case, properties in reversed(listed)][::-1]
        return [*outputs, self.errors(component, rows)] if on_error == "RedirectRow" else outputs

    def multicast(self, name, rows):
        component = self.component("Multicast", name)
        self.input(component, rows)
        return [self.output(component, {}, rows, f"Output {i}") for i in (1, 2)]

    def union(self, name, types, *inputs):
        component = self.component("Union All", name)
        united = self.output(component, {column: (kind, {}) for column, kind in types.items()})
        for i, rows in enumerate(inputs, 1):
            columns = {c: {"OutputColumnLineageID": self.link(united[c])} for c in types if c in rows}
            self.input(component, rows, columns, f"{name} Input {i}")
        return united

    def sort(self, name, rows, types, keys, distinct=False):
        component = self.component("Sort", name, EliminateDuplicates=distinct)
        self.input(component, rows, {column: {"NewSortKeyPosition": keys.get(column, 0)} for column in types})
        columns = {
            c: ({"dataType": kind, "sortKeyPosition": str(keys.get(c, 0))}, {"SortColumnId": self.link(rows[c])})
            for c, kind in types.items()
        }
        return self.output(component, columns)

    def lookup(self, name, rows, connection, query, on, copy, no_match=1):
        component = self.component("Lookup", name, connection, SqlCommand=query, CacheType=0, NoMatchBehavior=no_match)
        self.input(component, rows, {column: {"JoinToReferenceColumn": other} for column, other in on.items()})
        added = {column: (kind, {"CopyFromReferenceColumn": other}) for column, (kind, other) in copy.items()}
        return self.output(component, added, rows, "Match"), self.output(component, {}, rows, "No Match")

    def fuzzy_lookup(self, name, rows, types, connection, table, on, copy, threshold):
        settings = {"ReferenceTableName": table, "MaxOutputMatchesPerInput": 1, "MinSimilarity": threshold}
        component = self.component("Fuzzy Lookup", name, connection, Delimiters=DELIMITERS, **settings)
        joins = {c: {"JoinToReferenceColumn": on.get(c, ""), "JoinType": 2, "FuzzyComparisonFlags": 1} for c in types}
        self.input(component, rows, joins)
        columns = {
            c: (kind, {"ColumnType": 0, "SourceInputColumnLineageID": self.link(rows[c])}) for c, kind in types.items()
        }
        columns |= {c: (kind, {"ColumnType": 0, "CopyFromReferenceColumn": other}) for c, (kind, other) in copy.items()}
        columns |= {"_Similarity": ("r4", {"ColumnType": 1}), "_Confidence": ("r4", {"ColumnType": 2})}
        return self.output(component, columns)

    def fuzzy_grouping(self, name, rows, types, fuzzy, exact, threshold):
        component = self.component("Fuzzy Grouping", name, Delimiters=DELIMITERS, MinSimilarity=threshold)
        roles = {
            c: {"ToBeCleaned": c in fuzzy + exact, "ExactFuzzy": 1 if c in exact else 2, "FuzzyComparisonFlags": 196611}
            for c in types
        }
        roles[fuzzy[0]]["MinSimilarity"] = threshold
        port = self.input(component, rows, roles)
        ids = {column.get("name"): self.link(self.id(column)) for column in port.iter("inputColumn")}
        columns = {"_key_in": ("i4", {"ColumnType": 1}), "_key_out": ("i4", {"ColumnType": 2})}
        columns |= {"_score": ("r4", {"ColumnType": 3})}
        columns |= {c: (kind, {"ColumnType": 5, "InputId": ids[c]}) for c, kind in types.items()}
        columns |= {f"{c}_clean": ("wstr", {"ColumnType": 6, "InputId": ids[c]}) for c in fuzzy + exact}
        return self.output(component, columns)


def customers_package(old=False):
    """The package conf/customers.dtsx: group the sample customers, keep one of each, and list the duplicates."""
    package = Package(old)
    flow = package.flow("Deduplicate customers")
    types = dict.fromkeys(["id", "name", "street", "city", "phone", "email"], "wstr")
    rows = flow.source("Customers", package.flat_file("Customers", "conf\\data\\customers.csv", list(types)), types)
    rows, _ = flow.convert("Number", rows, "number", "id", "i4")
    contact = {"contact": ("wstr", '{email} == "" ? "tel:" + {phone} : [LOWER]({email})')}
    rows = flow.derive("Tidy", rows, contact, {"city": "[UPPER]([TRIM]({city}))"})
    types = {"number": "i4", "name": "wstr", "street": "wstr", "city": "wstr", "contact": "wstr"}
    rows = flow.fuzzy_grouping("Fuzzy Grouping", rows, types, ["name", "street"], ["city"], 0.75)
    unique, duplicates = flow.split("Canonical", rows, Unique="{_key_in} == {_key_out}")
    first, second = flow.multicast("Multicast", duplicates)
    flow.to_file("Duplicates", "out\\duplicates.csv", first, ["number", "name", "name_clean", "city_clean", "_score"])
    kept = flow.derive("Kept", unique, {"status": ("wstr", '"kept"')})
    merged = flow.derive("Merged", second, {"status": ("wstr", '"merged into " + {name_clean}')})
    types = {"number": "i4", "name": "wstr", "city": "wstr", "contact": "wstr", "_key_out": "i4", "status": "wstr"}
    rows = flow.sort("Sort", flow.union("All", types, kept, merged), types, {"number": 1})
    flow.to_file("Statuses", "out\\statuses.csv", rows, list(types))
    return package


def emptying_package(old=False, script="TRUNCATE TABLE dbo.Loaded", **load_properties):
    """An Execute SQL task, and then a flow that copies one table to another."""
    package = Package(old)
    shop = package.connection("Shop", "OLEDB", "Data Source=db1;Initial Catalog=Shop;Provider=SQLOLEDB.1")
    flow = package.flow()
    rows = flow.source("Read", shop, {"a": "wstr"}, "OLE DB Source", AccessMode=0, OpenRowset="[dbo].[Staged]")
    flow.to_table("Load", shop, "[dbo].[Loaded]", rows, ["a"], **load_properties)
    package.precede(package.sql_task("Clear", shop, script), flow.task)
    return package


def orders_package(old=False, connection_string="Data Source=db1\\SALES,1444;Initial Catalog=Shop;Provider=SQLOLEDB.1"):
    """An exact lookup of buyers in a database table, and a fuzzy one for the rest."""
    package = Package(old)
    flow = package.flow("Match orders")
    shop = package.connection("Shop", "OLEDB", connection_string)
    types = {"order_id": "i4", "buyer": "wstr"}
    rows = flow.source("Orders", package.flat_file("Orders", "orders.csv", list(types)), types)
    copy = {"customer": ("i4", "id")}
    found, rest = flow.lookup("Exact", rows, shop, "select * from [public].[Known buyers]", {"buyer": "name"}, copy)
    rest = flow.fuzzy_lookup("Fuzzy", rest, types, shop, "[public].[Known buyers]", {"buyer": "name"}, copy, 0.6)
    types |= {"customer": "i4", "_Similarity": "r4"}
    rows = flow.union("All", types, found, rest)
    columns = {"order_id": "order_id", "customer": "customer", "similarity": "_Similarity"}
    flow.destination("Load", shop, rows, columns, "OLE DB Destination", AccessMode=3, OpenRowset="[public].[Loaded]")
    return package


def sales_package(old=False):
    """No fuzzy step, but the components around one: redirected errors, a variable, a merge join and an aggregate."""
    package = Package(old)
    package.variable("Least", 3, "10")
    flow = package.flow("Sum sales")
    types = {"shop": "wstr", "amount": "wstr"}
    file = package.flat_file("Sales", "sales.txt", list(types), delimiter=";", CodePage="1252", HeaderRowsToSkip="1")
    rows, bad = flow.convert("Convert", flow.source("Sales", file, types), "Amount", "amount", "i4", "RedirectRow")
    flow.to_file("Rejects", "rejects.csv", bad, ["shop", "amount"])
    rows, _ = flow.split("Large", rows, Large="{Amount} >= @[User::Least]")
    upper = flow.component("Character Map", "Upper")
    flow.input(upper, rows, {"shop": {"MapFlags": 512}})
    sales = flow.sort("By shop", flow.output(upper, {}, rows), {"shop": "wstr", "Amount": "i4"}, {"shop": 1})

    book = package.connection("Book", "EXCEL", 'Data Source=shops.xlsx;Extended Properties="Excel 12.0;HDR=YES"')
    types = {"shop": "wstr", "region": "wstr"}
    shops = flow.source("Shops", book, types, "Excel Source", AccessMode=0, OpenRowset="'All shops$'")
    shops = flow.sort("One each", shops, types, {"shop": 1}, distinct=True)
    join = flow.component("Merge Join", "Join", JoinType=1, NumKeyColumns=1)
    left, right = flow.input(join, sales, {"Amount": {}}, "Left"), flow.input(join, shops, {"region": {}}, "Right")
    links = [{"InputColumnID": flow.link(flow.id(port.find("*/inputColumn")))} for port in (left, right)]
    rows = flow.output(join, {"Amount": ("i4", links[0]), "region": ("wstr", links[1])})

    total = flow.component("Aggregate", "Total")
    flow.input(total, rows)
    kinds = {"region": ("wstr", 0, "region"), "sum": ("i8", 4, "Amount"), "rows": ("ui8", 2, "Amount")}
    columns = {
        name: (kind, {"AggregationType": code, "AggregationColumnId": flow.link(rows[origin])})
        for name, (kind, code, origin) in kinds.items()
    }
    flow.to_file("Totals", "totals.csv", flow.output(total, columns), list(kinds))
    return package
