"""The threshold at which the new result would agree best with the old one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fuzzyspark.engine.flow import Parcel, counter
from fuzzyspark.quality.reading import NO_STEP, STEPS, by_step, histogram

# Some scores in hundredths, and how many matches or pairs rest on each; None for one.
Weighted = tuple[np.ndarray, np.ndarray | None]


@dataclass(frozen=True)
class NearestThreshold:
    """`may_be_lower` is set when the new result's own weakest matches do best, as it shows none weaker to try."""

    threshold: float
    agreement: float
    may_be_lower: bool


def score_counts(shard: int, steps: np.ndarray, agreed: Weighted, all_new: Weighted) -> Parcel:
    """What a higher threshold would take away: of what the old result has too, and of that with what it lacks."""
    histograms = by_step("scored", steps) | by_step("agreed", *agreed) | by_step("all_new", *all_new)
    return counter(shard, unscored=(steps == NO_STEP).sum(), **histograms)


def nearest_threshold(task: str, counts: Mapping[str, int]) -> NearestThreshold | None:
    """None if the new result has no matches, or some without a score."""
    scored = np.flatnonzero(histogram(counts, "scored"))
    if counts["unscored"] or not (len(scored) if task == "lookup" else counts["new_pairs"]):
        return None
    agreed, all_new = (np.cumsum(histogram(counts, name)[::-1])[::-1] for name in ("agreed", "all_new"))
    if task == "lookup":
        unmatched = counts["unmatched"] + counts["gained"] - (all_new - agreed)
        agreement, misses = (agreed + unmatched) / counts["rows"], counts["lost"]
    else:
        pairs = counts["old_pairs"] + all_new
        agreement = np.divide(2 * agreed, pairs, out=np.ones(len(pairs)), where=pairs > 0)
        misses = counts["old_pairs"] - counts["shared_pairs"]
    lowest = scored[0]
    best = lowest + np.flatnonzero(agreement[lowest:] == agreement[lowest:].max())
    middle = best[(len(best) - 1) // 2]  # of equally good ones, the safest for other data
    return NearestThreshold(int(middle) / STEPS, float(agreement[middle]), bool(best[0] == lowest > 0 and misses))
