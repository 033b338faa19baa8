"""A flow in this process. Each stage runs at once, a shard to a thread: the kernels release the interpreter's lock."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Self, TypeVar

import pyarrow as pa

from fuzzyspark.engine.flow import Channel, Flow, Parcel, Stage, by_shard, run_stage
from fuzzyspark.engine.local.spill import Spill, Workspace, release_pages

T = TypeVar("T")


def cores() -> int:
    """Arrow counts them, and obeys OMP_NUM_THREADS and `pyarrow.set_cpu_count`."""
    return pa.cpu_count()


def in_parallel(tasks: Sequence[Callable[[], T]]) -> list[T]:
    if len(tasks) < 2:
        return [task() for task in tasks]
    return list(as_ready(tasks, ahead=len(tasks)))


def as_ready(tasks: Iterable[Callable[[], T]], ahead: int | None = None) -> Iterator[T]:
    """The tasks' results in order, from all cores. Only so many tasks are taken `ahead` of the result that is due."""
    if cores() < 2:
        yield from (task() for task in tasks)
        return
    pool, due = ThreadPoolExecutor(cores()), deque[Future[T]]()
    try:
        for task in tasks:
            due.append(pool.submit(task))
            if len(due) > (ahead or cores()):
                yield due.popleft().result()
        while due:
            yield due.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class LocalFlow(Flow):
    def __init__(self, parcels: Iterable[Parcel] = (), shards: int = 1, workspace: Workspace | None = None) -> None:
        self._parcels, self.shards, self.counts = list(parcels), shards, Counter()
        self.workspace = workspace or Workspace()

    def made_by(self, tasks: Iterable[Callable[[], Iterable[Parcel]]]) -> Self:
        """A flow like this one of the parcels that some tasks make, on all cores and within the memory budget."""
        spill = Spill(self.workspace)

        def hold(task: Callable[[], Iterable[Parcel]]) -> list[Parcel]:
            parcels = [parcel._replace(table=spill.put(parcel.table)) for parcel in task()]
            release_pages()
            return parcels

        made = in_parallel([partial(hold, task) for task in tasks])
        return self.of(parcel._replace(table=spill.get(parcel.table)) for parcels in made for parcel in parcels)

    def then(self, stage: Stage, shards: int | None = None) -> Self:
        delivered = by_shard(self._parcels, shards or self.shards)
        return self.made_by(partial(run_stage, stage, shard, parts) for shard, parts in delivered)

    def each(self, stage: Stage) -> Self:
        return self.then(stage)

    def only(self, *channels: Channel, below: int | None = None) -> Self:
        wanted = {channel.name for channel in channels}
        return self.of(p for p in self._parcels if p.channel.name in wanted and (below is None or p.shard < below))

    def __add__(self, other: Self) -> Self:
        return self.of(self._parcels + other._parcels)

    def of(self, parcels: Iterable[Parcel]) -> Self:
        return type(self)(parcels, self.shards, self.workspace)

    def _stored(self) -> Self:
        return self

    def parcels(self) -> list[Parcel]:
        return self._parcels

    def drop(self) -> None:
        self._parcels = []
