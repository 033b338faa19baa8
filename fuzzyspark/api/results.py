"""The columns that a run adds, and what its result remembers of it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from fuzzyspark.engine.flow import Flow, LastStage
from fuzzyspark.engine.spark.flow import ClusterFlow
from fuzzyspark.engine.spark.frames import FUSED
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.errors import ConfigError, suggestion
from fuzzyspark.pipeline.outcome import Outcome
from fuzzyspark.pipeline.records import Layout
from fuzzyspark.pipeline.steps import Options, progress
from fuzzyspark.summaries import ColumnSummary, Summary

Names = Mapping[str, str | None]
_RUN = "_fuzzyspark_run"
REHEARSING = ContextVar("rehearsing", default=False)


class Output:
    """The user's own columns, then the `added` ones under the names that the user gives them."""

    def __init__(
        self, own: Sequence[T.StructField], added: Sequence[tuple[str, T.DataType]], names: Names | None
    ) -> None:
        defaults = [name for name, _ in added]
        if not isinstance(names, Mapping | None):
            raise ConfigError(
                f"names is a {type(names).__name__}; map output columns to new names, as in {{'_score': 'score'}}"
            )
        for name, new in (names or {}).items():
            if name not in defaults:
                raise ConfigError(
                    f"names mentions {name!r}, which is not an output column; {suggestion(str(name), defaults)}"
                )
            if not isinstance(new, str | None) or new == "":
                raise ConfigError(f"names maps {name!r} to {new!r}; give a new name, or None to leave the column out")
        self.names = {name: (names or {}).get(name, name) for name in defaults}
        # Spark and most destinations do not tell names apart by case.
        taken = {each.name.casefold() for each in own}
        for default in defaults:
            if (actual := self.names[default]) is None:
                continue
            if actual.casefold() in taken:
                raise ConfigError(
                    f"the output would have two columns called {actual!r}; rename the input's, or the added one with "
                    f"names={{{default!r}: ...}}"
                )
            taken.add(actual.casefold())
        fields = [T.StructField(each.name, each.dataType, True, each.metadata) for each in own]
        fields += [T.StructField(self.names[name] or "", kind) for name, kind in added]
        self.wanted = [True] * len(own) + [self.names[name] is not None for name in defaults]
        self.schema = T.StructType([each for each, wanted in zip(fields, self.wanted, strict=True) if wanted])


@dataclass(frozen=True)
class Replay:
    """What it takes to go through a run's stages again."""

    rows: Flow
    layouts: Mapping[str, Layout]
    options: Options
    outcome: Outcome


@dataclass
class Run:
    scratch: Scratch
    started: float = field(default_factory=time.perf_counter)
    summary: Summary | None = None
    replay: Replay | None = None

    def frame(self, delivered: Flow, stage: LastStage, output: Output, needs: Sequence[Flow]) -> DataFrame:
        result = self.finish(partial(delivered.frame, self.scratch.spark, stage), output, needs)
        if isinstance(delivered, ClusterFlow):
            setattr(result, FUSED, partial(delivered.mapped, stage))
        return result

    def finish(
        self, rows: Callable[[T.StructType], DataFrame], output: Output, needs: Sequence[Flow] = ()
    ) -> DataFrame:
        """The result. Everything kept is freed, except the flows that it `needs`."""
        plain = T.StructType(
            [T.StructField(f"c{index}", each.dataType, True, each.metadata) for index, each in enumerate(output.schema)]
        )
        result = rows(plain).toDF(*output.schema.names)
        self.scratch.release(
            but=tuple(kept for flow in needs if isinstance(flow, ClusterFlow) for kept in flow.sources)
        )
        setattr(result, _RUN, self)
        progress(1, "done")
        return result

    def summarise(self, outcome: Outcome, options: Options, output: Output, **facts: Any) -> None:
        statistics, model, counts = outcome.statistics, outcome.model, outcome.counts
        weights = model.column_weights(statistics) if model else [column.weight for column in options.spec.fuzzy]
        columns = zip(options.spec.fuzzy, statistics.blank_share, statistics.placeholders, weights, strict=True)
        found, sampled = outcome.recall or (0, 0)
        facts |= {name: counts[name] for name in ("compared", "scored", "skipped", "cut")}
        self.summary = Summary(
            on=options.spec.on,
            threshold="auto" if options.threshold is None else options.threshold,
            matched=counts["matched"],
            seconds=time.perf_counter() - self.started,
            model=model,
            columns=tuple(
                ColumnSummary(c.column, float(blank), fillers, float(w / sum(weights)))
                for c, blank, fillers, w in columns
            ),
            names=output.names,
            recall=outcome.recall and (found / sampled if sampled else 1.0),
            recall_sample=sampled,
            near_misses=tuple(outcome.near_misses),
            near_miss_scale=outcome.near_miss_scale,
            **facts,
        )


@contextmanager
def rehearsal() -> Iterator[None]:
    """Inside the block, lookups and groupings check their arguments and return their columns, without rows."""
    token = REHEARSING.set(True)
    try:
        yield
    finally:
        REHEARSING.reset(token)


@contextmanager
def running(scratch: Scratch) -> Iterator[Run]:
    """A run that fails leaves nothing behind."""
    progress(0, "reading")
    try:
        yield Run(scratch)
    except BaseException:
        scratch.release()
        raise


@contextmanager
def working(scratch: Scratch) -> Iterator[Scratch]:
    """For a run whose result is stored, which leaves nothing behind either way."""
    with running(scratch):
        yield scratch
    scratch.release()
    progress(1, "done")


def _run_of(result: DataFrame) -> Run:
    if (run := getattr(result, "__dict__", {}).get(_RUN)) is None:
        raise ConfigError("this is not the result of fs.lookup or fs.group; pass the very frame that it returned")
    return run


def summary(result: DataFrame) -> Summary:
    """What the run behind `result` did and fitted. Starts no Spark job."""
    found = _run_of(result).summary
    assert found is not None
    return found


def release(result: DataFrame) -> None:
    """Free what `result` is read from. Write or collect it first: it cannot be relied on afterwards."""
    run = _run_of(result)
    run.replay = None
    run.scratch.release()


@contextmanager
def replaying(result: DataFrame) -> Iterator[Replay]:
    """The run behind `result`. What its flows keep from here on is freed at the end."""
    run = _run_of(result)
    if (replay := run.replay) is None:
        raise ConfigError(
            "this result was released, or comes from a stored index or state; run on the tables themselves, "
            "and ask before fs.release"
        )
    scratch, rows = Scratch(run.scratch.spark, run.scratch.place), replay.rows
    if isinstance(rows, ClusterFlow):
        rows = ClusterFlow(rows.rows, rows.shards, scratch)
    try:
        yield replace(replay, rows=rows)
    finally:
        scratch.release()
