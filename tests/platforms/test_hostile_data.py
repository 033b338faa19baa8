"""Small versions of the tables in benchmarks/hostile.py, large rows, and the limits of docs/limits.md."""

import subprocess
import sys
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fuzzyspark as fs
from benchmarks import hostile
from fuzzyspark.channels import LEFT
from fuzzyspark.engine import rows as packed

ROWS = 1_500


@pytest.fixture(scope="module")
def clean_groups():
    return fs.summary(fs.group(hostile.clean(ROWS), hostile.ON)).groups


@pytest.mark.parametrize("case", [case for case in hostile.CASES if case != "clean"])
def test_no_row_is_lost_and_the_work_is_not_quadratic(tmp_path, clean_groups, case):
    on = hostile.write(case, ROWS, tmp_path / "rows.parquet")
    rows = pq.read_table(tmp_path / "rows.parquet")
    result = fs.group(rows, on)
    found, summary = result.to_pylist(), fs.summary(result)
    assert result.select(rows.column_names).equals(rows)
    assert summary.scored <= 50 * len(found)
    if case == "identical":
        assert summary.groups == 1
    if case == "long_value":
        assert len({row["_key_out"] for row in found if len(row["name"]) > 999_000}) == 1
    if case == "blanks":
        assert all(row["_canonical"] for row in found if not any(row[name] for name in on))
    if case in ("nul_and_emoji", "passed_through"):
        assert summary.groups == pytest.approx(clean_groups, rel=0.1)


def test_large_rows_are_dealt_out_by_their_bytes():
    sizes = [[10] * 2000, [200_000] * 100 + [10] * 500, [10] * 2000]
    starts = np.cumsum([0, *map(len, sizes)])
    batches = [
        pa.table([pa.array([b"x" * size for size in some]), start + np.arange(len(some))], ["c0", packed.ROW])
        for start, some in zip(starts, sizes, strict=False)
    ]
    blocks = [parcel.table for table in packed.spaced(batches) for parcel in packed.blocks(LEFT.rows, table)]
    numbers = pa.concat_tables(blocks)[packed.ROW].to_numpy()
    assert len(numbers) == starts[-1] and (np.diff(numbers) > 0).all()
    assert max(block.nbytes for block in blocks) < 4_500_000


def test_a_large_reference_row_can_be_copied_past_arrows_2_gb(spark):
    reference = spark.sql("SELECT 'Ida Voss' name, repeat('x', 1000000) logo")
    result = fs.lookup(spark.range(2_200).selectExpr("'Ida Voss' name"), reference, "name")
    assert result.selectExpr("sum(octet_length(Ref_logo))").first()[0] == 2_200_000_000


def test_too_many_exhaustive_pairs_are_refused():
    with pytest.raises(fs.LimitError, match="the limit is 10,000,000,000"):
        fs.group(pa.table({"name": [f"a{n}" for n in range(150_000)]}), "name", exhaustive=True)


def bomb():
    with (
        ZipFile("big.xlsx", "w", ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(1025):
            part.write(bytes(1 << 20))
    return ["group", "big.xlsx", "--on", "name", "--out", "out.csv"]


def package():
    with open("big.dtsx", "wb") as file:
        file.truncate(8 << 30)
    return ["import-dtsx", "big.dtsx", "--out", "job.toml"]


def columns():
    with open("wide.csv", "w") as file:
        file.write(",".join(f"c{n}" for n in range(257)))
    return ["group", "wide.csv", *(f"--on=c{n}" for n in range(257)), "--out", "out.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("make", [bomb, package, columns])
def test_past_a_limit_comes_one_line_under_a_cap_on_memory_and_cpu(make, folder, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(folder))  # the refusal comes before Spark starts
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    capped = ["sh", "-c", 'ulimit -d 800000 && ulimit -t 20 && exec "$@"', "sh", sys.executable, "-m", "fuzzyspark"]
    done = subprocess.run([*capped, *make()], capture_output=True, text=True)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1 and "limit" in done.stderr, done.stderr
