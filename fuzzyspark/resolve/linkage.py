"""Average linkage over candidate edges, for many components at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fuzzyspark.arrays import U64, find, first_seen, firsts, mix, offsets_of, order_by, ranges

SAMPLED_PAIRS = 20  # between two clusters
CAREFUL_ROUNDS = 24
# Shares of a model's leniency: withheld from any merge of more than two records, and given back for each e-fold by
# which one cluster is the larger, up to `LARGE_CLUSTER` members.
WITHHELD, FOR_STRAYS, LARGE_CLUSTER = 0.14, 0.2, 8
REJECTED = 0.1  # the strength of a pair that no dirt excuses

Strength = Callable[[np.ndarray, np.ndarray], np.ndarray]
# From every node's cluster and some pairs of clusters, to whether each pair may not merge.
Veto = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Bar:
    """The mean strength at which two clusters merge.

    A model's `leniency`, in log odds, allows for dirt in single records. That explains a stray record beside a large
    cluster, but not two clusters that differ throughout, because their dirt averages out.
    """

    strength: float
    leniency: float = 0

    @property
    def strictest(self) -> float:
        """Clusters of any size merge if all their pairs are stronger than this."""
        return float(_shifted(np.array(self.strength), np.array(WITHHELD * self.leniency)))

    def closeness(self, mean: np.ndarray, sizes: np.ndarray, rejected: np.ndarray) -> np.ndarray:
        """To compare with `strength`. `sizes` has two rows, and `rejected` says if any two members are far apart."""
        smaller, larger = np.sort(np.minimum(sizes, LARGE_CLUSTER), axis=0)
        share = FOR_STRAYS * np.log(larger / smaller) - WITHHELD * (larger > 1)
        return _shifted(mean, self.leniency * np.where(rejected, np.minimum(share, 0), share))


def _shifted(probability: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    return probability / (1 + (1 - probability) * np.expm1(-log_odds))


@dataclass(frozen=True)
class CannotLink:
    """Every must-not-join rule, in one form: a group may hold each tag at most once."""

    node: np.ndarray
    tag: np.ndarray

    def clashes(self, labels: np.ndarray) -> np.ndarray:
        """The labels of the clusters that hold a tag twice."""
        order = np.lexsort([self.tag, labels[self.node]])
        held = labels[self.node[order]]
        return held[~firsts(held, self.tag[order])]


def members_by_cluster(labels: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Some nodes sorted by cluster, and for each label its start there and its size."""
    sizes = np.bincount(labels[nodes], minlength=len(labels))
    return nodes[order_by(labels[nodes])], offsets_of(sizes)[:-1], sizes


def link(
    labels: np.ndarray,
    ids: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    strength: Strength,
    bar: Bar,
    cannot_link: CannotLink,
    veto: Veto | None = None,
) -> np.ndarray:
    """Merge clusters that an edge joins, the closest first, while the mean strength between them reaches `bar`.

    A cluster's label is its lowest node, and nodes are in the order of their `ids`. The mean is over all pairs of
    members or an even sample of them, not just over the edges, which are the flattering ones. Two clusters that are
    each other's closest can merge whatever happens elsewhere, so each round merges all such pairs.
    """
    count, value = len(labels), np.full(len(left), np.nan)
    for round_ in range(count + len(left) + 1):
        ours, theirs = np.minimum(labels[left], labels[right]), np.maximum(labels[left], labels[right])
        distinct = np.flatnonzero((ours != theirs) & (first_seen(ours * count + theirs) == np.arange(len(ours))))
        left, right, value = ours[distinct], theirs[distinct], value[distinct]
        stale = np.flatnonzero(np.isnan(value))
        value[stale] = _closeness(labels, left[stale], right[stale], strength, bar)
        if veto:
            stale = stale[value[stale] >= bar.strength]
            value[stale[veto(labels, left[stale], right[stale])]] = -1
        good = np.flatnonzero(value >= bar.strength)
        if not len(good):
            break

        # Near ties fall by a hash, so that a clique pairs off in a few rounds instead of growing one at a time.
        luck = mix(mix(ids[left[good]]) + ids[right[good]].astype(U64)) >> U64(20)
        good = good[np.argsort(np.round(value[good] * 200).astype(np.int64) << 44 | luck.view(np.int64))]
        best = np.full(count, -1)
        best[np.stack([left[good], right[good]], axis=1).ravel()] = np.repeat(good, 2)
        merging = good[(best[left[good]] == good) & (best[right[good]] == good)]
        into = np.arange(count)
        into[right[merging]] = left[merging]
        if len(cannot_link.node):
            refused = merging[np.isin(left[merging], cannot_link.clashes(into[labels]))]
            into[right[refused]], value[refused] = right[refused], -1
        if round_ >= CAREFUL_ROUNDS and not veto:
            into = _gather_followers(into, labels, best, left, right, good, cannot_link)

        changed = np.zeros(count, bool)
        changed[into[into != np.arange(count)]] = True
        labels = into[labels]
        hopeful = (best[left] >= 0) | (best[right] >= 0)
        value[changed[into[left]] | changed[into[right]]] = np.nan
        left, right, value = left[hopeful], right[hopeful], value[hopeful]
    return labels


def _gather_followers(
    into: np.ndarray,
    labels: np.ndarray,
    best: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    good: np.ndarray,
    cannot_link: CannotLink,
) -> np.ndarray:
    """A hub would take a round for each spoke. In late rounds, those whose closest cluster is merging all go along."""
    merged = np.bincount(into, minlength=len(into))[into] > 1
    tagged = np.zeros(len(into), bool)
    tagged[labels[cannot_link.node]] = True
    for follower, leader in ((left[good], right[good]), (right[good], left[good])):
        follows = (best[follower] == good) & merged[leader] & ~merged[follower] & ~tagged[follower]
        into[follower[follows]] = into[leader[follows]]
    return find(into, into)


def _closeness(labels: np.ndarray, ours: np.ndarray, theirs: np.ndarray, strength: Strength, bar: Bar) -> np.ndarray:
    asked = np.zeros(len(labels), bool)
    asked[ours] = asked[theirs] = True
    members, starts, sizes = members_by_cluster(labels, np.flatnonzero(asked[labels]))
    every = sizes[ours] * sizes[theirs]
    taken = np.minimum(every, SAMPLED_PAIRS)
    owner, step = ranges(np.zeros(len(ours), np.int64), taken)
    our_size, their_size = sizes[ours][owner], sizes[theirs][owner]
    sampled = (every > taken)[owner]
    i = np.where(sampled, step * our_size // SAMPLED_PAIRS, step // their_size)
    j = np.where(sampled, step * 7919, step) % their_size
    values = strength(members[starts[ours][owner] + i], members[starts[theirs][owner] + j])
    mean = np.bincount(owner, values, len(ours)) / np.maximum(taken, 1)
    rejected = np.bincount(owner, values <= REJECTED, len(ours)) > 0
    return bar.closeness(mean, sizes[np.stack([ours, theirs])], rejected)
