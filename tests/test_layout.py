"""Who may import what."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "fuzzyspark"
WITH_SPARK = ("engine/spark/", "io/spark/", "job/sql/")


def imports(path, *, at_top=False):
    """The modules and names that a file imports when it runs, or just those that it imports as it is loaded."""
    pending = [ast.parse(path.read_text(encoding="utf-8"))]
    for node in pending:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            continue
        elif not (at_top and isinstance(node, ast.FunctionDef)):
            pending += ast.iter_child_nodes(node)


def test_only_the_spark_engine_the_spark_sources_and_sql_steps_import_pyspark():
    users = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if any(name.partition(".")[0] in ("pyspark", "delta", "py4j") for name in imports(path))
    }
    assert users and [name for name in users if not name.startswith(WITH_SPARK)] == []


def test_there_are_no_import_cycles():
    paths = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    graph = {name: paths.keys() & set(imports(path, at_top=True)) for name, path in paths.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(paths)
