"""`fs.questions`: the pairs most worth asking a person about."""

from numbers import Integral

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Replay, replaying, run_behind, summary
from fuzzyspark.channels import LEFT, Side
from fuzzyspark.engine.intake import Column
from fuzzyspark.engine.output import Output
from fuzzyspark.engine.rows import ROW
from fuzzyspark.errors import ConfigError
from fuzzyspark.pipeline import questions as pipeline
from fuzzyspark.settings import Frame

MAX_QUESTIONS = 2_000


def questions(result: Frame, count: int = 10) -> Frame:
    """The `count` pairs of rows whose answers would teach `"auto"` most, in a frame of the same kind as `result`.

    It has the rows' keys as `left` and `right`, the `probability` that they match, and each matched column of both as
    `left_<name>` and `right_<name>`. Add a column `decision` of "same" or "different", and pass it as `decisions` to
    the next run. No row is asked about twice, nor any pair that the run had a decision for, so there may be fewer.
    """
    if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= count <= MAX_QUESTIONS:
        raise ConfigError(f"count is {count!r}; use a whole number from 1 to {MAX_QUESTIONS:,}")
    facts, run = summary(result), run_behind(result)
    keys = [facts.key, facts.reference_key if facts.task == "lookup" else facts.key]
    if facts.task == "lookup" and not all(keys):
        raise ConfigError("questions name rows by their keys; run the lookup with key= and reference_key=")
    with replaying(result) as replay:
        trace = replay.outcome.trace
        if trace is None or not trace.whole:
            raise ConfigError(
                "a run on a state compares only what changed; ask of a grouping of the same rows without state="
            )
        asked = pipeline.questions(trace, int(count))
        names = [name for c in facts.on for name in c.input_columns], [n for c in facts.on for n in c.reference_columns]
        sides = zip(("left", "right"), (LEFT, trace.resolver.search.right), keys, names, strict=True)
        (left, *ours), (right, *theirs) = (
            _columns(replay, label, side, asked[label].to_numpy(), key, on) for label, side, key, on in sides
        )
    columns, values = zip(
        left, right, (Column("probability", pa.float64()), asked["probability"]), *ours, *theirs, strict=True
    )
    assert run is not None
    return run.engine.small_frame(pa.table(list(values), [each.name for each in columns]), Output([], columns))


def _columns(
    replay: Replay, label: str, side: Side, rows: np.ndarray, key: str | None, names: list[str]
) -> list[tuple[Column, pa.ChunkedArray]]:
    """One side's key, and then its values. A grouping with no key has its generated `_key_in`."""
    intake, packed = replay.intakes[side], pipeline.picked(replay.rows, side.rows, ROW, rows)
    if key:
        first = intake.field(key).renamed(label), packed[intake.column(key)]
    else:
        assert replay.outcome.trace is not None
        members = pipeline.picked(replay.outcome.trace.records, side.members, ROW, rows)
        first = Column(label, pa.int64()), members["key_in"]
    values = (
        (intake.field(name).renamed(f"{label}_{name}"), packed[intake.column(name)]) for name in dict.fromkeys(names)
    )
    return [first, *values]
