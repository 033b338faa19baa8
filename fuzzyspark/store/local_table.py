"""A store's Delta table in this process. `deltalake` reads and writes the log, and Arrow reads the files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, Transaction, WriterProperties, write_deltalake
from deltalake.exceptions import DeltaError, DeltaProtocolError
from pyarrow.fs import LocalFileSystem

from fuzzyspark.arrays import find, perhaps_among, runs
from fuzzyspark.engine.base import Engine, shards_for
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, Stage, by_shard, joined, run_stage
from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.local.engine import ROWS_FOR_A_CORE, LocalEngine
from fuzzyspark.engine.local.flow import LocalFlow
from fuzzyspark.engine.local.spill import held
from fuzzyspark.engine.local.threads import cores
from fuzzyspark.engine.packing import Size
from fuzzyspark.engine.rows import ROW
from fuzzyspark.engine.wire import decode_table
from fuzzyspark.errors import DataError, NeedsSpark, StoreError
from fuzzyspark.io.checks import require_local
from fuzzyspark.io.delta_tables import scanned, schema_of
from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.settings import Frame
from fuzzyspark.store import schema
from fuzzyspark.store.following import Followed, Follower, Mark
from fuzzyspark.store.manifest import Manifest
from fuzzyspark.store.row_types import stored_type
from fuzzyspark.store.schema import EVENTS, INVERTED_INDEX, KEY, PROBES, ROW_KEYS, SECTION, SHARD
from fuzzyspark.store.table import APPLICATION, PROPERTIES, Commit, StoreTable

_POSTINGS = Channel("stored_postings", blocking_key=pa.int64(), row=pa.int64())
_LISTS_IN_A_BATCH, _BUFFER_BYTES = 1 << 17, 1 << 16


class LocalTable(StoreTable):
    engine: LocalEngine
    folder: Path

    def __init__(self, engine: Engine, path: str) -> None:
        assert isinstance(engine, LocalEngine)
        super().__init__(path)
        self.engine, self.follower, self.folder = engine, LocalFollower(engine), _local_folder(path)
        self._datasets: dict[int, ds.Dataset] = {}

    def latest(self) -> tuple[int, list[str]] | None:
        with self._failures("read"):
            table = _opened(self.folder)
            return None if table is None else (table.version(), schema_of(table).names)

    def cells(self, version: int, section: Channel, column: str, limit: int | None = None) -> list[Any]:
        with self._failures("read"):
            scan = self._dataset(version).scanner([column], ds.field(SECTION) == section.name)
            return (scan.head(limit) if limit else scan.to_table())[column].to_pylist()

    def notes(self) -> list[str]:
        with self._failures("read"):
            return [each["userMetadata"] for each in DeltaTable(self.folder).history() if each.get("userMetadata")]

    def placed(self, loaded: Flow, size: Size, shards: int | None, pairs: int) -> tuple[Flow, int]:
        return loaded, shards or shards_for(size, min(cores(), size.rows // ROWS_FOR_A_CORE or 1))

    def meet(self, version: int, sections: Sequence[Channel], shards: int, flow: Flow, stage: Stage) -> Flow:
        """Each task reads its own shard, so that what the stage does not send on is never all in memory."""
        self._dataset(version)  # before the threads ask for it
        delivered = dict(by_shard(flow.parcels(), shards))

        def run(shard: int) -> Iterator[Parcel]:
            return run_stage(stage, shard, delivered.get(shard, {}) | self.packed_in(version, sections, [shard]))

        return _local(flow).made_by(partial(run, shard) for shard in range(shards))

    def packed_in(self, version: int, sections: Sequence[Channel], shards: Iterable[int]) -> Parts:
        """Some shards of packed sections."""
        return joined(
            Parcel(shard, section, decode_table(cell.as_buffer()))
            for shard, section in product(shards, sections)
            for batch in self._scan(version, section, shard, [schema.cell_column(section)], rows=1)
            for cell in batch.column(0)
        )

    def events(self, version: int, like: Flow) -> Flow:
        section = (ds.field(SECTION) == EVENTS.name) | ds.field(SECTION).is_null()  # format 1 names none
        with self._failures("read"):
            events = self._dataset(version).to_table(list(EVENTS.columns), section & ds.field("event").is_valid())
        return like.of([EVENTS.at(0, events)])

    def posting_lists(self, version: int, probes: Flow, shards: int) -> Flow:
        self._dataset(version)  # before the threads ask for it

        def read(shard: int, parts: Parts) -> Iterator[Parcel]:
            if len(keys := parts[PROBES][KEY].to_numpy()):
                yield INVERTED_INDEX.at(shard, self.lists_in(version, [shard], keys))

        return probes.only(PROBES).then(read, shards)

    def lists_in(self, version: int, shards: Iterable[int], keys: np.ndarray | None = None) -> pa.Table:
        """Some shards of the INVERTED_INDEX, or just their rows with some `keys`."""
        columns = schema.schema_of(INVERTED_INDEX)
        tables = [columns.empty_table()]
        for shard in shards:
            for batch in self._scan(version, INVERTED_INDEX, shard, columns.names, _LISTS_IN_A_BATCH):
                some = batch if keys is None else batch.take(perhaps_among(batch[KEY].to_numpy(), keys))
                tables.append(pa.Table.from_batches([some]).cast(columns))
        lists = pa.concat_tables(tables)
        return lists if keys is None else lists.filter(find(lists[KEY].to_numpy(), keys) >= 0)

    def _write(self, commit: Commit, folder: Path | None) -> None:
        assert folder is not None
        flow = commit.sections
        lists = flow.only(ROW_KEYS).each(partial(_explode, flow.shards)).then(_group_by_key)
        parcels = (flow.only(*schema.PLAIN, *schema.PACKED) + lists).then(schema.as_delta_rows).parcels()
        batches = (batch for parcel in parcels for batch in parcel.table.to_batches())
        with self._failures("write"):
            table = _opened(folder)
            if table and (table.transaction_version(APPLICATION) or 0) >= commit.transaction:
                return
            (folder / "_delta_log").mkdir(parents=True, exist_ok=True)  # marks the folder as ours if we are killed
            mode: dict[str, Any] = {"mode": "overwrite", "schema_mode": "overwrite"}
            write_deltalake(
                table or folder,
                pa.RecordBatchReader.from_batches(schema.SCHEMA, batches),
                partition_by=[SECTION, SHARD],
                configuration=PROPERTIES,
                writer_properties=WriterProperties(compression="UNCOMPRESSED"),
                commit_properties=CommitProperties(
                    custom_metadata={"userMetadata": commit.note},
                    max_commit_retries=0,
                    app_transactions=[Transaction(APPLICATION, commit.transaction)],
                ),
                **({"mode": "error"} if not table else mode if commit.replaces else {"mode": "append"}),
            )

    def set_properties(self) -> None:
        with self._failures("write"):
            DeltaTable(self.folder).alter.set_table_properties(PROPERTIES)

    def vacuum(self) -> None:
        with self._failures("vacuum"):
            DeltaTable(self.folder).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)

    def clock_zone(self, stored: Column) -> str:
        return stored.type.tz

    def native_schema(self, given: Intake) -> None:
        return None

    def columns(self, manifest: Manifest, given: Intake | None = None) -> list[Column]:
        natives = {(each.name, stored_type(each.type)): each.native for each in (given.fields if given else ())}
        return [Column(each.name, each.type, natives.get((each.name, each.type))) for each in manifest.row_schema]

    def _scan(
        self, version: int, section: Channel, shard: int, columns: list[str], rows: int
    ) -> Iterator[pa.RecordBatch]:
        """A few `rows` at a time, in memory that is used again. Fresh memory would cost more than the reading."""
        wanted = (ds.field(SECTION) == section.name) & (ds.field(SHARD) == shard)
        with self._failures("read"):
            for fragment in self._dataset(version).get_fragments(wanted):
                if not ds.get_partition_keys(fragment.partition_expression):  # format 1 mixes sections in a file
                    yield from fragment.to_table(schema.SCHEMA, columns, wanted).to_batches(rows)
                    continue
                with pq.ParquetFile(fragment.path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
                    yield from file.iter_batches(rows, columns=columns, use_threads=False)

    def _dataset(self, version: int) -> ds.Dataset:
        """One version's files, each with its partition, so that a filter skips the others."""
        if version not in self._datasets:
            with self._failures("read"):
                table = DeltaTable(self.folder, version)
                files = pa.table(table.get_add_actions(flatten=True)).to_pylist()
            partitions = [ds.scalar(True)] * len(files)
            for name in table.metadata().partition_columns:
                values = (file[f"partition.{name}"] for file in files)
                partitions = [
                    known & (ds.field(name) == value) for known, value in zip(partitions, values, strict=True)
                ]
            paths = [str(self.folder / file["path"]) for file in files]
            self._datasets[version] = ds.FileSystemDataset.from_paths(
                paths, schema.SCHEMA, ds.ParquetFileFormat(), LocalFileSystem(), partitions
            )
        return self._datasets[version]

    @contextmanager
    def _failures(self, doing: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise StoreError(f"files of {self.path} were vacuumed or removed during this run; run it again") from None
        except DeltaProtocolError:
            raise NeedsSpark(f"{self.path} uses a feature of Delta that needs Spark; open it with Spark") from None
        except (DeltaError, OSError, pa.ArrowInvalid) as error:
            raise StoreError(f"cannot {doing} the store at {self.path}: {_first_line(error)}") from error


class LocalFollower(Follower):
    """A local frame does not say where it came from, so a table is followed only if it is named."""

    def __init__(self, engine: LocalEngine) -> None:
        self.engine = engine

    def latest(self, mark: Mark) -> Mark:
        table = self._table(mark)
        return Mark(mark.place, mark.is_path, table.version(), str(table.metadata().id))

    def read(self, mark: Mark) -> Frame:
        table = self._table(mark)
        table.load_as_version(mark.version)
        return held(scanned(table), schema_of(table), self.engine.workspace)

    def followed(self, reference: Frame, named: Mark | None) -> Followed:
        if named is None:
            return Followed()
        mark = self.latest(named)
        ours, theirs = (self.engine.intake(frame, "reference") for frame in (reference, self.read(mark)))
        whole = ours.names == theirs.names and np.array_equal(self._hashes(ours), self._hashes(theirs))
        return Followed((mark.holding(mark.version) if whole else mark,), whole)

    def _hashes(self, intake: Intake) -> np.ndarray:
        return np.sort(self.engine.load({schema.ROWS: intake}).table(schema.ROWS)["content"].to_numpy())

    def _table(self, mark: Mark) -> DeltaTable:
        if not mark.is_path:
            raise NeedsSpark(f"the index follows the table {mark.place}, which only Spark can read; use Spark")
        try:
            return DeltaTable(_local_folder(mark.place))
        except (DeltaError, OSError) as error:
            raise DataError(f"cannot read the history of the reference {mark.place}: {_first_line(error)}") from None


def _local_folder(path: str) -> Path:
    return require_local(Endpoint(path=path, format="delta"))


def _opened(folder: Path) -> DeltaTable | None:
    try:
        return DeltaTable(folder) if any(folder.glob("_delta_log/*.json")) else None
    except DeltaError as error:
        raise NeedsSpark(f"deltalake cannot open {folder} ({_first_line(error)}); open it with Spark") from None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:400]


def _local(flow: Flow) -> LocalFlow:
    assert isinstance(flow, LocalFlow)
    return flow


def _explode(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows, lists = parts[ROW_KEYS][ROW].to_numpy(), parts[ROW_KEYS]["keys"]
    postings = pa.table({KEY: pc.list_flatten(lists), ROW: np.repeat(rows, pc.list_value_length(lists).to_numpy())})
    return _POSTINGS.scatter(postings, schema.key_shards(postings[KEY], shards), shards)


def _group_by_key(shard: int, parts: Parts) -> Iterator[Parcel]:
    keys, rows = (parts[_POSTINGS][column].to_numpy() for column in (KEY, ROW))
    order = np.argsort(keys)
    starts, _ = runs(keys[order])
    lists = pa.ListArray.from_arrays(np.append(starts, len(keys)).astype(np.int32), rows[order])
    yield INVERTED_INDEX.at(shard, pa.table({KEY: keys[order[starts]], schema.ROW_NUMBERS: lists}))
