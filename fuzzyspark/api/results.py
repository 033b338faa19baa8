"""A run, from its plan to what its result remembers of it."""

import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from fuzzyspark.channels import LEFT, Side
from fuzzyspark.engine.base import Engine
from fuzzyspark.engine.flow import Flow
from fuzzyspark.engine.intake import Intake
from fuzzyspark.engine.output import Output
from fuzzyspark.errors import ConfigError
from fuzzyspark.pipeline.group import retraced
from fuzzyspark.pipeline.options import Options
from fuzzyspark.pipeline.outcome import Outcome, Trace
from fuzzyspark.progress import progress
from fuzzyspark.resolve.decisions import Rules
from fuzzyspark.roles import Roles
from fuzzyspark.settings import Frame, LookupSettings
from fuzzyspark.summaries import ColumnSummary, Summary


@dataclass(frozen=True)
class Replay:
    """What it takes to look into a run's steps."""

    rows: Flow
    intakes: Mapping[Side, Intake]
    tables: Mapping[Side, Roles]
    options: Options
    outcome: Outcome

    @property
    def trace(self) -> Trace:
        assert self.outcome.trace is not None
        return self.outcome.trace

    def with_whole_trace(self) -> "Replay":
        if self.trace.whole:
            return self
        trace = retraced(self.rows, self.tables[LEFT], self.options, self.trace)
        return replace(self, outcome=replace(self.outcome, trace=trace))


@dataclass
class Run:
    engine: Engine
    started: float = field(default_factory=time.perf_counter)
    summary: Summary | None = None
    replay: Replay | None = None
    group_changes: Frame | None = None  # of a run on a state

    def summarise(self, outcome: Outcome, options: Options, output: Output, **facts: Any) -> None:
        statistics, model, counts = outcome.statistics, outcome.model, outcome.counts
        spec = outcome.trace.resolver.search.spec if outcome.trace else options.spec
        weights = model.column_weights(statistics) if model else [column.weight for column in spec.fuzzy]
        columns = zip(spec.fuzzy, statistics.blank_share, statistics.placeholders, weights, strict=True)
        found, sampled = outcome.recall or (0, 0)
        facts |= {name: counts[name] for name in ("matched", "compared", "scored", "skipped", "cut")}
        if isinstance(settings := options.settings, LookupSettings):
            facts |= {"max_matches": int(settings.max_matches), "one_to_one": bool(settings.one_to_one)}
        rules = outcome.trace.resolver.rules if outcome.trace else Rules()
        facts.setdefault("decisions_applied", len(rules.same) + len(rules.different))
        self.summary = Summary(
            on=spec.on,
            threshold="auto" if options.threshold is None else options.threshold,
            key=options.settings.key,
            engine=self.engine.name,
            seconds=time.perf_counter() - self.started,
            model=model,
            columns=tuple(
                ColumnSummary(column.column, float(blank), fillers, float(weight / sum(weights)), column.read_as.kind)
                for column, blank, fillers, weight in columns
            ),
            names=output.names,
            recall=outcome.recall and (found / sampled if sampled else 1.0),
            recall_sample=sampled,
            near_misses=tuple(outcome.near_misses),
            near_miss_scale=outcome.near_miss_scale,
            decisions=options.decisions.listed(),
            **facts,
        )


@dataclass(frozen=True)
class Plan:
    """A call whose arguments have been checked, and which has read no row of its input."""

    engine: Engine
    output: Output
    work: Callable[[Run], Frame]

    def empty(self) -> Frame:
        """The result's columns, with no rows."""
        return self.engine.empty(self.output)

    def run(self) -> Frame:
        """A run that fails leaves nothing behind."""
        progress(0, "reading")
        run = Run(self.engine)
        try:
            result = self.work(run)
        except BaseException:
            self.engine.release()
            raise
        replay = run.replay
        trace = replay and replay.outcome.trace
        spared = (replay.rows, replay.outcome.answers, trace.records, trace.candidates) if replay and trace else ()
        self.engine.trim(*spared)
        _RUNS[id(result)] = run
        weakref.finalize(result, _RUNS.pop, id(result), None)
        progress(1, "done")
        return result


# By the id of each living result, since an Arrow table takes no attributes and a pandas frame has no hash.
_RUNS: dict[int, Run] = {}


@contextmanager
def working(engine: Engine) -> Iterator[Engine]:
    """For work whose result is stored, which leaves nothing behind either way."""
    progress(0, "reading")
    try:
        yield engine
    finally:
        engine.release()
    progress(1, "done")


def run_behind(result: Frame) -> Run | None:
    return _RUNS.get(id(result))


def _run_of(result: Frame) -> Run:
    if (run := run_behind(result)) is None:
        raise ConfigError("this is not the result of fs.lookup or fs.group; pass the very frame that it returned")
    return run


def summary(result: Frame) -> Summary:
    """What the run behind `result` did and fitted. Starts no Spark job."""
    if (found := _run_of(result).summary) is None:
        raise ConfigError("only the results of fs.lookup and fs.group have a summary; pass the frame that one returned")
    return found


def release(result: Frame) -> None:
    """Free what the run behind `result` has kept. Write or collect a Spark result first, as it is read from that."""
    run = _run_of(result)
    run.replay = None
    run.engine.release()


@contextmanager
def replaying(result: Frame) -> Iterator[Replay]:
    """The run behind `result`. What its flows keep inside the block is freed at the end."""
    run = _run_of(result)
    if run.replay is None:
        raise ConfigError("this result was released; ask before fs.release")
    with run.engine.temporarily():
        yield run.replay.with_whole_trace()
