import pyarrow as pa
import pytest

from fuzzyspark import io


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


class Engine:
    """Reads and writes Arrow tables, through Spark if it has a session."""

    def __init__(self, spark, inputs):
        self.spark, self.inputs = spark, inputs

    def rows(self, columns):
        table = pa.table(columns)
        if self.spark is None:
            return table
        path = str(self.inputs.mktemp("input") / "rows.parquet")
        io.write([(table, io.Destination(path=path))])
        return io.read(self.spark, io.Source(path=path))

    def save(self, columns, path=None, **options):
        return io.write([(self.rows(columns), io.Destination(path=path, **options))])[0]

    def check(self, columns, path=None, **options):
        io.check_outputs([(self.rows(pa.table(columns)[:0]), io.Destination(path=path, **options))])

    def load(self, path=None, wanted=(), **options):
        """The names, and the rows in a fixed order."""
        rows = io.read(self.spark, io.Source(path=path, **options), wanted)
        if self.spark is None:
            return rows.column_names, sorted((tuple(row.values()) for row in rows.to_pylist()), key=repr)
        return rows.columns, sorted((tuple(row.asDict(True).values()) for row in rows.collect()), key=repr)


@pytest.fixture
def local():
    return Engine(None, None)


@pytest.fixture
def on_spark(spark, tmp_path_factory):
    return Engine(spark, tmp_path_factory)


@pytest.fixture(params=["local", pytest.param("on_spark", marks=pytest.mark.spark)])
def engine(request):
    return request.getfixturevalue(request.param)
