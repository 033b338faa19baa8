"""Write a run's outputs: check them all, prepare them all, and only then change any of them."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from fuzzyspark.engine import is_spark_frame
from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.io.checks import check, needs_spark
from fuzzyspark.io.destinations import Destination, Written
from fuzzyspark.io.files import part_name, write_file
from fuzzyspark.io.outputs import Commit, LocalOutput, Output
from fuzzyspark.io.rows import Rows
from fuzzyspark.io.staging import add_to_folder, beside, publish, real_place
from fuzzyspark.io.temporary import ending_cleanly, temporary_folder

Given = Sequence[tuple[Any, Destination]]


def checked(given: Given, spark: Any, *, rehearse: bool) -> list[Output]:
    check([], [destination for _, destination in given])
    outputs = [_output(rows, destination, spark) for rows, destination in given]
    for output in outputs:
        with output.failures():
            if not output.is_one_file:
                output.check(rehearse=rehearse)
            elif rehearse or output.destination.mode == "append":
                with temporary_folder() as folder:
                    empty = Rows(output.rows(folder).schema, [])
                    write_file([(empty, output.destination)], folder / "empty", rehearsal=True)
    return outputs


def _output(rows: Any, destination: Destination, spark: Any) -> Output:
    if isinstance(rows, pa.Table) and not (spark and needs_spark(destination)):
        return LocalOutput(rows, destination)
    if not isinstance(rows, pa.Table) and not is_spark_frame(rows):
        raise ConfigError(f"cannot write a {type(rows).__name__} to {destination}; pass an Arrow table or Spark frame")
    from fuzzyspark.io.spark.outputs import spark_output

    return spark_output(rows, destination, spark)


def write_outputs(given: Given, spark: Any) -> list[Written]:
    outputs = checked(given, spark, rehearse=False)
    places: dict[Path, list[Output]] = {}  # the sheets of a workbook share a place
    for output in outputs:
        if output.destination.local and not output.is_in_place:
            places.setdefault(output.destination.local.resolve(), []).append(output)
    escaped: dict[int, int] = {}
    with ending_cleanly(), ExitStack() as drafts:
        renames = []
        for shared in places.values():
            with shared[0].failures():
                escaped[id(shared[0])], rename = _build(shared, drafts.enter_context)
            renames.append(rename)
        commits = []
        # Appends go last: if another commit fails, running again then repeats nothing.
        for output in sorted(outputs, key=lambda each: each.destination.mode == "append"):
            if output.is_in_place:
                with output.failures():
                    commits.append((output, drafts.enter_context(output.staged())))
        check([], [output.destination for shared in places.values() for output in shared])  # one may have appeared
        for output, commit in commits:
            with output.failures():
                commit()
        for rename in renames:
            rename()
    return [Written(output.destination, escaped.get(id(output), 0)) for output in outputs]


def _build(shared: Sequence[Output], enter: Callable[[Any], Path]) -> tuple[int, Commit]:
    """Build a file or folder beside its place. Returns the count of escaped formulas, and what puts it in place."""
    destination = shared[0].destination
    assert destination.local
    target = real_place(destination.local)
    draft, before = enter(beside(target)), _version(target)

    def replace() -> None:
        if destination.mode != "overwrite" and _version(target) != before:
            raise DataError(f"something else wrote {destination} during this run, so it is left as it is; run again")
        publish(draft, target)

    if not shared[0].is_one_file:
        shared[0].build_folder(draft)
        return 0, replace
    if destination.kind == "excel":
        from fuzzyspark.io.excel_writer import check_size

        for output in shared:
            check_size(output.count(), "rows")
    sheets = [(output.rows(draft.with_name(f"parts{at}")), output.destination) for at, output in enumerate(shared)]
    escaped = write_file(sheets, draft)
    if destination.is_file:
        return escaped, replace
    return escaped, lambda: add_to_folder(draft, target, part_name(destination))


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
