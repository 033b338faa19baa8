"""A flow in this process. Each stage runs at once, a shard to a thread: the kernels release the interpreter's lock."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Self

from fuzzyspark.engine.flow import Channel, Flow, Parcel, Stage, by_shard, run_stage
from fuzzyspark.engine.local.spill import Spill, Workspace, release_pages
from fuzzyspark.engine.local.threads import in_parallel


class LocalFlow(Flow):
    def __init__(self, parcels: Iterable[Parcel] = (), shards: int = 1, workspace: Workspace | None = None) -> None:
        self._parcels, self.shards, self.counts = list(parcels), shards, Counter()
        self.workspace = workspace or Workspace()

    @property
    def task_bytes(self) -> int:
        return max(self.workspace.allowance, super().task_bytes)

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
