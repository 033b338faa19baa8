"""Connected components of a graph that need not fit one task, none of them too large for one."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from math import ceil

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import U64, find, firsts, mix, runs, salted
from fuzzyspark.channels import EDGES, ID, LABELS, LINKS
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, counter
from fuzzyspark.errors import LimitError

LINK_BYTES = 50  # of memory for each link, in the task that labels it
MAX_COMPONENT = 100_000
MAX_ROUNDS = 100
STRENGTHS, LOTS = 500, 8  # the steps in which edges are graded for cutting
_STARS = Channel("stars", left=ID, right=ID)
_GIANTS = Channel("giants", label=ID)
_GRADES = Channel("grades", count=None)


def lowest_connected(nodes: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each of so many `nodes`, the lowest node in its component.

    In each round every tree hooks under its lowest neighbour. SciPy takes longer to import than this does to run.
    """
    lowest = np.arange(nodes)
    while (apart := left != right).any():
        links = np.sort((np.maximum(left, right).astype(np.int64) << 32 | np.minimum(left, right)).compress(apart))
        left, right = links >> 32, links & 0xFFFFFFFF
        hooks = np.flatnonzero(firsts(left))
        lowest[left.take(hooks)] = right.take(hooks)
        _flatten(lowest, left.take(hooks))
        left, right = lowest.take(left), lowest.take(right)
    _flatten(lowest, np.arange(nodes))
    return lowest


def _flatten(parents: np.ndarray, nodes: np.ndarray) -> None:
    """Point some nodes of a forest straight at their roots."""
    while len(nodes):
        above = parents.take(nodes)
        parents[nodes] = further = parents.take(above)
        nodes = nodes.compress(further != above)


def links_of(edges: pa.Table, shard: int) -> Iterator[Parcel]:
    """What a stage that leaves `edges` in its shard must leave beside them for `connected_components`."""
    yield LINKS.at(shard, edges.select(["left", "right"]))
    yield LINKS.counted(shard, len(edges))


def connected_components(
    edges: Flow, task_edges: int | None = None, largest: int = MAX_COMPONENT
) -> tuple[Flow, Flow, int]:
    """Label the nodes of a kept flow of `edges` (`left`, `right`, `strength`) and their `links`.

    Returns `labels` (`id`, `label`) addressed to each node's shard, the edges that still count, and how many were cut.
    A component of more than `largest` nodes loses the weaker half of its edges until it falls apart.
    """
    before = edges.count(LINKS)
    for round_ in count():
        labels = _labels(edges, task_edges, largest)
        if not labels.count(_GIANTS):
            break
        giants = labels.table(_GIANTS)["label"].to_numpy()
        labelled = labels.only(LABELS) + edges.only(EDGES)
        grades = labelled.then(partial(_count_grades, giants, round_)).then(_add_grades, shards=1).table(_GRADES)
        weaker = np.cumsum(grades["count"].to_numpy())
        if not weaker[-1]:
            raise LimitError(f"more than {largest:,} rows are tied together by 'same' decisions; use fewer of them")
        edges = labelled.then(partial(_weaken, giants, round_, np.searchsorted(weaker, weaker[-1] / 2))).keep()
        labels.drop()
    return labels, edges, before - edges.count(LINKS)


def small_components(links: Flow) -> Flow | None:
    """The same `labels` for a kept flow of `links` that may not be cut, or None if they form a giant component."""
    labels = _labels(links, None, MAX_COMPONENT)
    if not labels.count(_GIANTS):
        return labels
    labels.drop()
    return None


def _labels(edges: Flow, task_edges: int | None, largest: int) -> Flow:
    task_edges = task_edges or edges.task_bytes // LINK_BYTES
    shards, tasks = edges.shards, ceil(max(edges.count(LINKS), 1) / task_edges)
    finish = partial(_finish, shards, largest)
    if tasks == 1:
        return edges.only(LINKS).then(finish, shards=1).keep()
    # Large-star and small-star rounds (Kiveris et al., 2014), after contracting what each task can see for itself.
    tasks *= 2
    links, last = edges.only(LINKS).then(partial(_contract, tasks), shards=tasks), None
    for _ in range(MAX_ROUNDS):
        stars = links.then(partial(_large_star, tasks), shards=tasks).keep()
        if last:
            last.drop()
        if not stars.counts["unsettled"]:
            labels = stars.only(_STARS).then(finish, shards=tasks).keep()
            stars.drop()
            return labels
        links, last = stars.only(LINKS).then(partial(_small_star, tasks), shards=tasks), stars
    raise RuntimeError("connected components did not converge")


def _local_labels(links: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    ends = np.concatenate([links["left"].to_numpy(), links["right"].to_numpy()])
    ids = np.sort(ends)
    ids = ids.compress(firsts(ids))
    nodes = find(ends, ids)
    return ids, ids[lowest_connected(len(ids), nodes[: len(links)], nodes[len(links) :])]


def _finish(shards: int, largest: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    (links,) = parts.values()
    ids, labels = _local_labels(links)
    yield from LABELS.by_id(pa.table({"id": ids, "label": labels}), "id", shards)
    roots, sizes = np.unique(labels, return_counts=True)
    yield _GIANTS.at(shard, pa.table({"label": roots[sizes > largest]}))
    yield _GIANTS.counted(shard, (sizes > largest).sum())


def _both_ways(left: np.ndarray, right: np.ndarray, tasks: int) -> Iterator[Parcel]:
    apart = left != right
    left, right = left[apart], right[apart]
    return LINKS.by_id(pa.table({"left": np.append(left, right), "right": np.append(right, left)}), "left", tasks)


def _neighbours(links: pa.Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Distinct links by their left node, and the lowest node among each left node and its neighbours."""
    node, other = links["left"].to_numpy(), links["right"].to_numpy()
    order = np.argsort(salted(mix(node), other))
    order = order[firsts(node[order], other[order])]
    order = order[np.argsort(node[order])]
    node, other = node[order], other[order]
    starts, counts = runs(node)
    return node, other, np.minimum(node, np.repeat(np.minimum.reduceat(other, starts), counts)) if len(node) else node


def _contract(tasks: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    return _both_ways(*_local_labels(parts[LINKS]), tasks)


def _large_star(tasks: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    node, other, lowest = _neighbours(parts[LINKS])
    larger = other > node
    links = pa.table({"left": other[larger], "right": lowest[larger]})
    yield from LINKS.by_id(links, "left", tasks)
    # All is stars once every node that has a lower neighbour has no other. Each star then lies whole in this shard.
    unsettled = int((~firsts(node) & (lowest < node)).sum())
    yield counter(shard, unsettled=unsettled)
    if not unsettled:
        yield _STARS.at(shard, links)


def _small_star(tasks: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    node, other, lowest = _neighbours(parts[LINKS])
    first = firsts(node)
    return _both_ways(np.append(other, node[first]), np.append(lowest, lowest[first]), tasks)


def label_of(ids: np.ndarray, labels: pa.Table) -> np.ndarray:
    """The component of each id, or -1 for one that has no edges."""
    return np.append(labels["label"].to_numpy(), -1)[find(ids, labels["id"].to_numpy())]


def by_component(channel: Channel, table: pa.Table, node: str, labels: pa.Table, shards: int) -> Iterator[Parcel]:
    """Send the rows of one component to one shard, with its `label`. Rows whose `node` has no edges are left out."""
    label = label_of(table[node].to_numpy(), labels)
    # A label is a lowest id, and those crowd into the first shards; the bits below the top are even.
    table = table.append_column("label", pa.array((label << 24) & (2**63 - 1))).filter(label >= 0)
    return channel.by_id(table, "label", shards)


def _grades(giants: np.ndarray, round_: int, parts: Parts) -> np.ndarray:
    """Edges are graded by their strength, then by lot. Those that must stay get -1."""
    left, right, strength = (parts[EDGES][column].to_numpy() for column in ("left", "right", "strength"))
    lot = (mix(salted(mix(left + round_), right)) % U64(LOTS)).astype(np.int64)
    # A strength above 1 is a person's decision.
    suspect = np.isin(label_of(left, parts[LABELS]), giants) & (strength <= 1)
    return np.where(suspect, (np.maximum(strength, 0) * STRENGTHS).astype(np.int64) * LOTS + lot, -1)


def _count_grades(giants: np.ndarray, round_: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    grades = _grades(giants, round_, parts)
    grade, number = np.unique(grades[grades >= 0], return_counts=True)
    yield _GRADES.at(0, pa.table({"grade": grade, "count": number}))


def _add_grades(shard: int, parts: Parts) -> Iterator[Parcel]:
    grade, number = (parts[_GRADES][column].to_numpy() for column in ("grade", "count"))
    yield _GRADES.at(0, pa.table({"count": np.bincount(grade, number, 1)}))


def _weaken(giants: np.ndarray, round_: int, middle: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    grades = _grades(giants, round_, parts)
    edges = parts[EDGES].filter((grades < 0) | (grades > middle))
    yield EDGES.at(shard, edges)
    yield from links_of(edges, shard)
