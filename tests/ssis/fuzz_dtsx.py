"""Coverage-guided fuzzing of the importer, with atheris (`pip install atheris`).

    python tests/ssis/fuzz_dtsx.py package -max_total_time=600
    python tests/ssis/fuzz_dtsx.py expression -max_total_time=600

Further arguments go to libFuzzer. The test suite runs the same checks on a few seeded inputs, without atheris.
"""

import copy
import random
import sys
import tempfile
import tomllib
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree as ET

from dtsx_builder import customers_package, emptying_package, orders_package, sales_package

PASSWORD = "hunter2hunter2"
EXPRESSIONS = [
    '[ISNULL](#1) ? "a\\"\\x00e9\\n" + #{P\\F.Columns[x]} : (DT_WSTR,5)-3.5e2f',
    'TOKEN(Name, " ,", TOKENCOUNT([a b], " ")) != @[User::v] && !(0xFFu & ~7L | 2 ^ 1 >= .5) || TRUE',
    'DATEDIFF("dd", DATEADD("mm", 1, GETDATE()), NULL(DT_DATE)) / DATEPART("yy", (DT_DBDATE)"2020-01-01") % 2',
    'FINDSTRING(Source.Name, "x", 2) * ROUND((DT_NUMERIC,10,2)1, 1) - REPLACENULL((DT_I4)FALSE, CEILING(@n))',
]
ODD_VALUES = ["", "0", "1", "2", "3", "4", "-1", "true", "1e999", "9" * 30, "${HOME}", "_x0000__xD800_", "`", "a\nb"]
ODD_VALUES += ["RedirectRow", "IgnoreFailure", "numeric", "EXCEL", "otherwise", "Microsoft.MergeJoin", "Aggregate;"]
ODD_VALUES += [
    "Character Map;",
    "Microsoft.RowCount",
    "select 1 order by ?",
    "DELETE Loaded /* GO '",
    "1031",
    *EXPRESSIONS,
]


def packages():
    secret = f"Data Source=db;User ID=sa;Password={PASSWORD};Provider=SQLNCLI11.1"
    made = [package for old in (False, True) for package in (customers_package(old), orders_package(old, secret))]
    made += [sales_package(old=False), sales_package(old=True), emptying_package(old=False), emptying_package(old=True)]
    for package in made:
        package.variable("v", 3, "5")
    return [package.bytes() for package in made]


def mutated(content, seed):
    """Well-formed XML with one element or value changed, which gets further into the importer than changed bytes."""
    chance, root = random.Random(seed), ET.fromstring(content)
    elements = list(root.iter())
    element, other = chance.choice(elements), chance.choice(elements)
    values = [value for value in (*other.attrib.values(), other.text or "") if "hunter2" not in value]
    value = chance.choice(chance.choice([ODD_VALUES, values or ODD_VALUES]))
    action = chance.randrange(6)
    if action == 0 and len(element):
        element.remove(chance.choice(element))
    elif action == 1 and len(element):
        element.append(copy.deepcopy(chance.choice(element)))
    elif action == 2 or not element.attrib:
        element.text = value
    elif "hunter2" not in (element.text or ""):
        element.set(chance.choice(list(element.attrib)), value)
    return ET.tostring(root)


def check_package(content):
    """The importer refuses in one line or writes TOML, and never copies the password."""
    from fuzzyspark.errors import FuzzySparkError
    from fuzzyspark.ssis import import_package

    try:
        jobs = import_package(content)
    except FuzzySparkError as error:
        assert "\n" not in str(error)
        return
    for job in jobs:
        assert len(tomllib.loads(job.toml.encode().decode()).get("todo", [])) == len(job.todo)
        assert f"Password={PASSWORD}" not in job.toml


def check_expression(content):
    """The translator refuses or gives SQL, whose brackets and quotes balance."""
    import re

    from fuzzyspark.ssis.expressions import translate
    from fuzzyspark.ssis.pipeline import Unsupported
    from fuzzyspark.ssis.values import Value, identifier

    def resolve(kind, name):
        return Value(identifier(name), ["STRING", "INT", "DOUBLE", "BOOLEAN", "TIMESTAMP"][len(name) % 5])

    with suppress(Unsupported):
        sql = translate(content.decode(errors="replace"), resolve).sql
        code = re.sub(r"'(?:\\.|[^'\\])*+'|`[^`]*`", "x", sql.encode().decode())
        assert code.count("(") == code.count(")") and not re.search(r"""['"`;$]|--|/\*""", code)
        return sql


def main(target, *options):
    import atheris

    with atheris.instrument_imports(include=["fuzzyspark"]):
        import fuzzyspark.ssis  # noqa: F401

    def mutate(content, size, seed):
        with suppress(ET.ParseError, LookupError, ValueError):
            if target == "package" and seed % 4:
                return mutated(content, seed)[:size]
        return atheris.Mutate(content, size)

    with tempfile.TemporaryDirectory() as corpus:
        for i, seed in enumerate(packages() if target == "package" else map(str.encode, EXPRESSIONS)):
            Path(corpus, str(i)).write_bytes(seed)
        check = {"package": check_package, "expression": check_expression}[target]
        atheris.Setup([sys.argv[0], "-timeout=20", *options, corpus], check, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
