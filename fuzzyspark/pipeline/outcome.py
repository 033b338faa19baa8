"""What a lookup or a grouping comes to, before it is laid out as the user's rows."""

from collections import Counter
from dataclasses import dataclass, field

from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.engine.flow import Flow
from fuzzyspark.model.model import Model
from fuzzyspark.resolve.clustering import Clusterer
from fuzzyspark.resolve.ranking import Ranker


@dataclass(frozen=True)
class Trace:
    """What the steps made on their way, which `explain` and the review page look into."""

    records: Flow  # kept: each table's records and members
    candidates: Flow  # kept: CANDIDATES and PARTNERS
    resolver: Ranker | Clusterer
    exhaustive: bool
    whole: bool = True  # a run on a stored state matches only some rows, and leaves both flows empty


@dataclass
class Outcome:
    answers: Flow  # kept: the parcels of `join_back.send_answers`
    statistics: TermStatistics
    model: Model | None
    counts: Counter[str]
    trace: Trace | None = None
    near_misses: list[tuple[float, float]] = field(default_factory=list)
    near_miss_scale: float = 1
    recall: tuple[int, int] | None = None  # sampled matches that the index found, and all of them
