"""What only Spark can show: types, names, keys, partitioning and cleaning up."""

import datetime
from decimal import Decimal
from uuid import uuid4

import pytest
from local_runs import dirty, people

import fuzzyspark as fs

F = pytest.importorskip("pyspark.sql.functions")

COLUMNS = ["name", "street", "city"]
REFERENCE = people(1, 120)


def frame(spark, rows, schema):
    return spark.createDataFrame(rows, schema).coalesce(1)


def numbered(spark, rows):
    return frame(spark, [(index, *row) for index, row in enumerate(rows)], ["id", *COLUMNS])


def rows_of(result):
    rows = sorted(result.collect(), key=str)
    fs.release(result)
    return rows


def test_a_lookups_columns_and_summary(spark):
    source = frame(spark, [("Ida Vos", "NO"), ("Zed Okafor", "NO"), (None, None)], "buyer string, land string")
    reference = frame(spark, [(7, "Ida Voss", "no"), (8, "Ida Voss", "SE")], "id int, name string, country string")
    result = fs.lookup(source, reference, on={"buyer": "name", "land": fs.Exact("country")}, threshold=0.8)
    assert result.dtypes == [
        *source.dtypes,
        *[(f"Ref_{name}", kind) for name, kind in reference.dtypes],
        *[(name, "double") for name in ("_Similarity", "_Confidence", "_Similarity_buyer")],
        ("_Rank", "int"),
        ("_Match", "string"),
    ]
    summary = fs.summary(result)
    assert (summary.task, summary.rows, summary.matched, summary.threshold) == ("lookup", 3, 1, 0.8)
    assert fs.Summary.from_json(summary.to_json()).to_json() == summary.to_json()
    explanation = fs.explain(result, {"buyer": "Ida Vos"}, {"country": "no"})
    with pytest.raises(fs.ConfigError, match="had no key"):
        fs.explain(result, 1, 7)
    found, unlike, blank = rows_of(result)
    assert (found.Ref_id, found._Rank, found._Similarity) == (7, 1, explanation.similarity)
    assert unlike[2:] == blank[2:] == (None, None, None, 0, 0, 0, None, "none")
    with pytest.raises(fs.ConfigError, match="released"):
        fs.explain(result, 1, 7)


def test_odd_names_copied_and_renamed(spark):
    names = ["full name", "a.b", "x`y", "c0", "row", "it's"]
    rows = frame(spark, [("Ida Voss", "1", "q", "r", "s", "t"), ("Ida Vos", "2", "q", "r", "s", "u")], names)
    result = fs.lookup(
        rows,
        rows,
        ["full name", "x`y", fs.Exact("row")],
        key="a.b",
        reference_key="a.b",
        solid=fs.Cutoff(),
        copy={"it's": "their `own`", "a.b": "k.2"},
        names={"_Similarity": "s.1", "_Confidence": None, "_Similarity_x`y": None},
    )
    assert result.columns == [*names, "their `own`", "k.2", "s.1", "_Similarity_full name", "_Rank", "_Match"]
    assert [row[6:] for row in rows_of(result)] == [("u", "2", 1, 1, 1, "solid"), ("t", "1", 1, 1, 1, "solid")]
    result = fs.group(rows, ["full name", "x`y"], threshold=0.7, key="a.b", canonical=["it's desc"], one_per="it's")
    added = [
        "_key_in",
        "_key_out",
        "_score",
        "full name_clean",
        "x`y_clean",
        "_Similarity_full name",
        "_Similarity_x`y",
    ]
    assert result.columns == [*names, *added, "_canonical"]
    assert {(row["_key_out"], row["full name_clean"]) for row in rows_of(result)} == {("2", "Ida Vos")}


@pytest.mark.parametrize("shards", [None, 2])
def test_other_columns_pass_through_unchanged(spark, shards):
    rows = spark.sql(
        """select name, array(1, null) list, map('k', array(1.5)) map, named_struct('a', 1, 'b', array('x')) struct,
           x'00ff' bytes, cast(-1.10 as decimal(38, 2)) money, timestamp'2020-03-08 02:30:00.000001' moment,
           timestamp_ntz'1500-01-01 00:00:00' local, date'0001-01-01' day, 9223372036854775807 big, null nothing,
           float('inf') far, interval 1 day span
           from values ('Ida\\u0000 Voss 😀'), (null) as rows(name)"""
    )
    result = fs.lookup(rows, rows, "name", threshold=0.8, shards=shards)
    width = len(rows.columns)
    assert [kind for _, kind in result.dtypes[: 2 * width]] == [kind for _, kind in rows.dtypes] * 2
    (named, blank), (found, unmatched) = sorted(rows.collect(), key=str), rows_of(result)
    assert found[: 2 * width] == (*named, *named) and unmatched[: 2 * width] == (*blank, *[None] * width)
    if shards is None:
        assert [row[:width] for row in rows_of(fs.group(rows, rows.columns, canonical="complete"))] == [named, blank]


def test_typed_columns_match_their_text(spark):
    values = [
        (1, 1e7, Decimal("12.50"), datetime.date(2020, 7, 3), True, 0.00001, 2.0),
        (2, 1.5e7, Decimal("12.55"), datetime.date(2020, 7, 4), False, 100.0, None),
    ]
    typed = frame(spark, values, "n int, x double, d decimal(6, 2), day date, flag boolean, e double, f float")
    texts = [
        ("1", "10000000", "12.50", "2020-07-03", "true", "0.00001", "2"),
        ("2", "15000000", "12.55", "2020-07-04", "false", "100", None),
    ]
    text = frame(spark, texts, typed.columns)

    def scores(source, on, **settings):
        return sorted(row[len(typed.columns) :] for row in rows_of(fs.lookup(source, text, on, copy="n", **settings)))

    assert scores(typed, typed.columns, threshold=0, max_matches=2) == scores(
        text, typed.columns, threshold=0, max_matches=2
    )
    assert [row[:2] for row in scores(typed, list(map(fs.Exact, typed.columns)))] == [("1", 1), ("2", 1)]


def test_canonical_choices(spark):
    rows = frame(
        spark,
        [
            (1, "Marlow Quintero", " ", 9),
            (2, "Marlowe Quintero", None, 10),
            (3, "Marlowe Quinterro", "x", 2),
            (4, "Marlowe Quintero", None, None),
        ],
        "id int, name string, note string, seen int",
    )
    for canonical, expected in [
        ("typical", 2),
        ("complete", 3),
        (["seen"], 3),
        (["seen DESC"], 2),
        (["id desc", "name"], 4),
    ]:
        found = rows_of(fs.group(rows, "name", threshold=0.8, key="id", canonical=canonical))
        assert {(row._key_out, row.name_clean) for row in found} == {(expected, found[expected - 1].name)}
        assert [row._key_in for row in found if row._canonical] == [expected]


def test_keys_must_be_unique_and_present(spark):
    rows = frame(spark, [(1, 1, "a"), (1, None, "b")], "twice int, missing int, name string")
    with pytest.raises(fs.DataError, match="the key column holds '1' 2 times"):
        fs.group(rows, "name", key="twice")
    with pytest.raises(fs.DataError, match="the reference_key column is null"):
        fs.lookup(rows, rows, "name", reference_key="missing")


def test_a_value_past_the_limit_is_refused(spark):
    with pytest.raises(fs.LimitError, match="column 'note'"):
        fs.group(spark.sql("select repeat('a', 4000001) note"), "note")


@pytest.mark.parametrize("shards", [None, 2])
def test_empty_tables_and_null_columns(spark, shards):
    rows = spark.sql("select 'Ida' name, null nothing, cast(null as string) blank union all select 'Ida', null, null")
    empty, on = rows.limit(0), rows.columns
    assert rows_of(fs.group(empty, on, shards=shards)) == []
    assert [row._Match for row in rows_of(fs.lookup(rows, empty, on, shards=shards))] == ["none"] * 2
    if shards is None:
        assert rows_of(fs.lookup(empty, rows, on)) == []
        assert len({row._key_out for row in rows_of(fs.group(rows, on))}) == 1
        assert len({row._key_out for row in rows_of(fs.group(rows, on[1:]))}) == 2


def test_a_grouping_is_the_same_in_the_driver_and_shuffled_across_shards(spark, tmp_path):
    rows = frame(spark, dirty(2, REFERENCE, 300) + [(None, None, None)] * 2, COLUMNS)
    alone = rows_of(fs.group(rows, COLUMNS))
    assert len({row._key_in for row in alone}) == 302 and 100 < len({row._key_out for row in alone}) < 200
    assert {row._key_out for row in alone} == {row._key_in for row in alone if row._canonical}
    shuffled = rows.repartition(3, F.rand(1)).sortWithinPartitions(F.rand(2))
    result = fs.group(shuffled, COLUMNS, shards=2, scratch=tmp_path)
    kept = set(tmp_path.iterdir())
    member = next(row for row in alone if 0 < row._score < 1)
    other = next(row for row in alone if row._key_out != member._key_out and row.name)
    together, apart = fs.explain_many(result, [(member._key_in, member._key_out), (member._key_in, other._key_in)])
    assert (together.matched, together.similarity, apart.matched, apart.causes[-1].stage) == (
        True,
        member._score,
        False,
        "model",
    )
    assert set(tmp_path.iterdir()) == kept
    assert rows_of(result) == alone
    assert not list(tmp_path.iterdir())


def test_a_lookup_is_the_same_in_the_driver_and_shuffled_across_shards(spark):
    source, reference = numbered(spark, dirty(2, REFERENCE, 150)), numbered(spark, REFERENCE + REFERENCE[:20])
    settings = {
        "key": "id",
        "reference_key": "id",
        "one_to_one": True,
        "decisions": frame(spark, [(0, 1, "same")], ["left", "right", "decision"]),
        "synonyms": frame(spark, [("Rd", "Road")], ["term", "standard"]),
    }
    alone = rows_of(fs.lookup(source, reference, COLUMNS, **settings))
    assert (alone[0].id, alone[0].Ref_id, len(alone)) == (0, 1, 150)
    result = fs.lookup(source.repartition(3, F.rand(1)), reference.repartition(2), COLUMNS, shards=2, **settings)
    decided, lost = fs.explain_many(result, frame(spark, [(0, 1), (1, 1)], ["left", "right"]))
    assert decided.matched and lost.causes[-1].stage == "one-to-one"
    assert rows_of(result) == alone


def test_a_timestamp_meets_one_without_a_zone_on_the_sessions_clock(spark):
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        tables = (spark.sql(f"select {kind}'2020-07-03' born") for kind in ("timestamp", "timestamp_ntz"))
        assert [row._Match for row in rows_of(fs.lookup(*tables, fs.Exact("born")))] == ["solid"]
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)


def test_a_source_that_changes_with_each_read_is_read_once(spark):
    fresh = F.udf(lambda: uuid4().hex).asNondeterministic()
    result = fs.group(spark.range(20, numPartitions=2).select(fresh().alias("name")), "name", key="name", threshold=1)
    first = sorted(result.collect(), key=str)
    assert all(row.name == row._key_in == row._key_out == row.name_clean for row in first)
    assert rows_of(result) == first


def test_similarity_as_a_column(spark):
    pairs = [
        ("Jayant", "jayanth"),
        ("jayanth", "Jayant"),
        ("ACME Ltd.", "acme ltd"),
        ("a", None),
        ("", ""),
        ("abc", "xyz"),
    ]
    rows = frame(spark, pairs, ["the.left", "right"])
    scores = rows.select(fs.similarity("the.left", F.col("right")), fs.similarity(F.lit(12), F.lit("12.0"))).collect()
    there, back, *others = (row[0] for row in scores)
    assert 0.8 < there == back < 1 and others == [1, 0, 0, 0] and scores[0][1] == 1
