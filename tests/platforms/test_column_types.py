"""Rows travel through Arrow, so a column of any type either comes back as it was or is refused by name."""

import pytest

import fuzzyspark as fs

CARRIED = [
    *("true", "tinyint(-128)", "float(1e30)", "double('nan')", "cast(0.5 as decimal(38, 18))", "null", "x'00ff'"),
    *("date'0001-01-01'", "timestamp'9999-12-31 00:00:00'", "timestamp_ntz'1500-01-01 00:00:00'"),
    *("interval '1 02' day to hour", "cast('a' as char(5))", "cast('a' as varchar(5))"),
    "concat('Ida\\u0000 Voss 😀', cast(x'ff41c3' as string))",
    "array(array(1, null), null)",
    "map(named_struct('a', 1), array(named_struct('b', timestamp'2020-03-08 02:30:00')))",
    "named_struct('a.b', 1, '`x y', named_struct('', 1, 'A', 2, 'a', null))",
]
CARRIED_FROM_4 = ["'Ida' collate UTF8_LCASE", "array('a' collate UNICODE_CI)", "parse_json('{\"a\": 1}')"]
CARRIED_FROM_4 += ["array(parse_json('1'))"]
REFUSED = ["interval 14 months", "array(interval 1 year)", "array()", "map('k', named_struct('a', 1, 'a', 2))"]


def as_bytes(frame, columns):
    return sorted(frame.selectExpr("id", *(f"hex(cast({name} as string))" for name in columns)).collect())


def test_every_type_passes_through_and_can_be_matched_on(strictest):
    from pyspark.ml.linalg import Vectors

    values = CARRIED + CARRIED_FROM_4 * (strictest.version >= "4")
    rows = strictest.createDataFrame([(0, "Ida Voss", Vectors.dense(1, 2)), (1, "Bo Lund", None)], ["id", "name", "v"])
    rows = rows.selectExpr("*", *(f"{sql} as v{index}" for index, sql in enumerate(values)))
    own, copied = rows.columns[1:], [f"Ref_{name}" for name in rows.columns[1:]]
    first, second = map(tuple, as_bytes(rows, own))

    result = fs.lookup(rows, rows.where("id = 0"), own, threshold=1)
    assert [field.dataType for field in result.schema][: 2 * len(rows.columns)] == [f.dataType for f in rows.schema] * 2
    assert list(map(tuple, as_bytes(result, own + copied))) == [first + first[1:], second + (None,) * len(own)]
    fs.release(result)

    result = fs.group(rows.union(rows), own, threshold=1, canonical=own)
    assert list(map(tuple, as_bytes(result, [f"{name}_clean" for name in own]))) == [first, first, second, second]
    fs.release(result)

    result = fs.lookup(rows, rows.limit(0), "name")
    assert list(map(tuple, as_bytes(result, copied))) == [(id, *[None] * len(own)) for id in (0, 1)]
    fs.release(result)


def test_a_batch_whose_nested_column_is_all_null(spark):
    rows = spark.range(2, numPartitions=2).selectExpr(
        "concat('Ida ', id) name", "if(id = 0, array(map('k', 1)), null) v"
    )
    result = fs.group(rows, "name", threshold=1)
    assert sorted(result.select("name", "v").collect()) == [("Ida 0", [{"k": 1}]), ("Ida 1", None)]


@pytest.mark.parametrize("sql", REFUSED)
def test_the_others_are_refused_by_name(spark, sql):
    rows = spark.sql(f"SELECT 'Ida Voss' name, {sql} odd")
    with pytest.raises(fs.ConfigError, match=r"column 'odd' of the reference holds .*; cast it"):
        fs.lookup(rows.select("name"), rows, "name")
