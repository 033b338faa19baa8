"""Carry out a job: check it, choose an engine, plan every step, match, and write."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any, Protocol, TypeVar

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.errors import ConfigError, NeedsSpark
from fuzzyspark.io.session import spark_for
from fuzzyspark.job import preflight
from fuzzyspark.job.matching import plan_step, side_files
from fuzzyspark.job.placement import Runtime, reasons_for_spark
from fuzzyspark.job.steps import Job, Step
from fuzzyspark.job.wanted import wanted_columns
from fuzzyspark.progress import log
from fuzzyspark.settings import Frame

Result = TypeVar("Result")
Output = tuple[Frame, io.Destination]


class PlainSteps(Protocol):
    """An engine's form of the steps that do no matching: `job.local` and `job.sql`."""

    def for_planning(self) -> "PlainSteps": ...
    def relate(self, step: Step, frames: Mapping[str, Frame]) -> list[Frame]: ...
    def shape(self, step: Step, rows: Frame) -> Frame: ...


class Run:
    """A job on one engine. `spark` is None on the local engine."""

    def __init__(self, job: Job, runtime: Runtime, spark: Any, plain: PlainSteps, cleanup: ExitStack) -> None:
        self.job, self.runtime, self.spark = job, runtime, spark
        self.results: list[tuple[Step, Frame]] = []  # of the lookups and groupings
        self.begun = False  # once matching has begun, the job stays on its engine
        self.plain, self._cleanup = plain, cleanup
        self._sources: dict[str, Frame] = {}

    @property
    def engine(self) -> str:
        return "Spark" if self.spark else "the local engine"

    def source(self, name: str, wanted: Sequence[str] = ()) -> Frame:
        if name not in self._sources:
            from fuzzyspark.engine.local.spill import Workspace

            step, columns = self.job.source(name), [*wanted_columns(self.job)[name], *wanted]
            workspace = Workspace(self.runtime.scratch or self.job.scratch, self.runtime.options.memory)
            log.info("Reading %s", step.settings)
            with self.job.blame(step):
                self._sources[name] = io.read(self.spark, step.settings, columns, workspace)
        return self._sources[name]

    def plan(self) -> None:
        """Go through every step with no rows, so that a slip in the last one does not show after hours of matching."""
        log.info("Checking the steps and destinations")
        outputs = self._walk(self.plain.for_planning(), self._planned_source, lambda _, plan: plan.empty())
        io.check_outputs(outputs, self.spark)

    def match(self) -> list[Output]:
        """Plan, then run every step. Returns the rows for each destination."""
        self.plan()
        self.begun = True
        return self._walk(self.plain, self.source, self._ran)

    def write(self, outputs: Sequence[Output]) -> list[str]:
        """Returns a line for each thing written. Small files are drafted first, so that a failure adds no rows."""
        lines = []
        with ExitStack() as drafts:
            for step, result in self.results:
                for path, save in side_files(step.settings, result, step.title):
                    if save:
                        save(drafts.enter_context(io.whole_file(path)))
                    lines.append(f"Wrote {path}" if save else f"No model was fitted, so {path} was not written")
            log.info("Writing %s", ", ".join(str(destination) for _, destination in outputs))
            return [*map(str, io.write(outputs, self.spark)), *lines]

    def _planned_source(self, name: str) -> Frame:
        """No rows, except of decisions and synonyms: those are few, and their values are checked too."""
        readers = [step for step in self.job.steps if name in dict(step.needs)]
        if readers and all(step.is_match and name in step.settings.tables.values() for step in readers):
            return self.source(name)
        if self.spark:
            return self.source(name).limit(0)
        with self.job.blame(step := self.job.source(name)):
            return io.read_empty(step.settings, wanted_columns(self.job)[name])

    def _walk(
        self, plain: PlainSteps, source: Callable[[str], Frame], finish: Callable[[Step, Any], Frame]
    ) -> list[Output]:
        frames: dict[str, Frame] = {}
        outputs = []
        for step in self.job.steps:
            made = [source(step.name)] if step.kind == "source" else []
            with self.job.blame(step):
                if step.is_match or step.kind == "golden":
                    made = [finish(step, plan_step(step.settings, frames, self.spark, self.runtime, self.job))]
                elif step.kind in ("select", "destination"):
                    made = [frames[step.settings.from_]]
                elif step.kind != "source":
                    made = plain.relate(step, frames)
                shaped = [plain.shape(step, rows) for rows in made]
            if step.destination:
                outputs.append((shaped[0], step.destination))
            else:
                frames.update(zip(step.outputs, shaped, strict=True))
        return outputs

    def _ran(self, step: Step, plan: Any) -> Frame:
        log.info("%s %s", "Matching" if step.is_match else "Merging", step)
        result = plan.run()
        self._cleanup.callback(fs.release, result)
        if step.is_match:
            self.results.append((step, result))
        return result


def complete(run: Run) -> list[str]:
    """Match and write. Returns the paragraphs of the closing summary."""
    written = run.write(run.match())
    summaries = [
        f"{step}\n" * bool(step.title) + fs.summary(result).describe(verbose=run.runtime.options.verbose)
        for step, result in run.results
    ]
    unused = [f"Not written anywhere: the rows of {', '.join(run.job.unused)}"] if run.job.unused else []
    return [*(summaries or [f"Ran on {run.engine}"]), *written, *unused]


def carry_out(job: Job, runtime: Runtime, work: Callable[[Run], Result]) -> Result:
    """Check the job, and do `work` with it on the local engine if that can, or else on Spark."""
    preflight.check(job)
    reason = next((f"{each}, which needs Spark" for each in reasons_for_spark(job, runtime)), None)
    if not reason and not runtime.prefers_spark:
        with _started(job, runtime, on_spark=False) as run:
            try:
                return work(run)
            except NeedsSpark as error:
                if run.begun:
                    raise
                reason = str(error)
    preflight.check_columns(job)
    if reason and runtime.engine == "local":
        raise ConfigError(f"{reason}; leave out --engine local")
    if reason and not find_spec("pyspark"):
        raise ConfigError(f"{reason}; install fuzzyspark with its [spark] extra, and Java 17 or 21")
    if reason:
        log.info("Using Spark: %s", reason)
    with _started(job, runtime, on_spark=True) as run:
        return work(run)


@contextmanager
def _started(job: Job, runtime: Runtime, *, on_spark: bool) -> Iterator[Run]:
    with ExitStack() as cleanup:
        if on_spark:
            endpoints = [*job.sources, *job.destinations]
            spark = cleanup.enter_context(spark_for(endpoints, delta=bool(job.stores), options=runtime.options))
            from fuzzyspark.job.sql import sql_steps

            scratch = runtime.scratch or job.scratch
            yield Run(job, runtime, spark, cleanup.enter_context(sql_steps(spark, job, scratch)), cleanup)
        else:
            from fuzzyspark.job.local import LocalSteps

            yield Run(job, runtime, None, LocalSteps(), cleanup)
