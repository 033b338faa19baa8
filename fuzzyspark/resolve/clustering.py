"""Turn components into groups that do not chain, each with a canonical record that all its members answer to."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import (
    find,
    first_seen,
    firsts,
    hash_strings,
    matrix_of,
    mix,
    occurrence,
    offsets_of,
    order_by,
    ranges,
    run_maximum,
    salted,
    table_of,
)
from fuzzyspark.blocking.scoring import ComparedPairs, scored_in_order
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import COLUMN_SCORES
from fuzzyspark.comparators.similarity import Scorer
from fuzzyspark.model.model import Model, ceiling
from fuzzyspark.resolve.components import lowest_connected
from fuzzyspark.resolve.decisions import Rules
from fuzzyspark.resolve.linkage import Bar, CannotLink, Strength, Veto, link, members_by_cluster
from fuzzyspark.resolve.screen import Screen
from fuzzyspark.roles import Roles, preference

EDGE_PROBABILITY = 0.3  # under "auto": what makes a pair an edge,
LINK_PROBABILITY = 0.4  # and the mean at which two clusters merge
LINK_SLACK = 0.12  # under a number: members each reach it against their canonical row, not against each other
DECIDED = 2.0  # the strength of a pair that a person has called the same
TYPICAL_SAMPLE = 12
SMALL_COMPONENT, DENSE = 32, 0.25  # nodes, and the share of their pairs that are edges


@dataclass(frozen=True)
class Clusterer:
    """What makes records one group."""

    search: Search
    roles: Roles
    threshold: float | None  # None for "auto"
    model: Model | None
    rules: Rules
    screen: Screen | None = None

    @property
    def edge_bar(self) -> float:
        return EDGE_PROBABILITY if self.threshold is None else self.threshold

    @property
    def link_bar(self) -> Bar:
        if self.threshold is not None:
            return Bar(max(self.threshold - LINK_SLACK, 0))
        return Bar(LINK_PROBABILITY, max(self.model.leniency, 0) if self.model else 0)

    def scores(self, pairs: ComparedPairs) -> dict[str, np.ndarray]:
        """The columns of an edge. Its strength is below 0 if the pair may not match."""
        comparison, by_model = pairs.comparison, self.model if self.threshold is None else None
        strength = by_model.probability(pairs, self.search) if by_model else comparison.similarity
        strength = np.where(comparison.allowed, strength, -np.maximum(strength, 1e-9))
        return {"strength": strength, "similarity": comparison.similarity, COLUMN_SCORES: comparison.columns}

    def is_edge(self, strength: np.ndarray) -> np.ndarray:
        """Under "auto", groups form as if there were no floors, which then split them. So a floor adds no match."""
        return (np.abs(strength) if self.threshold is None else strength) >= self.edge_bar

    def too_thin(self, records: pa.Table) -> np.ndarray:
        """The ids of the records whose blanks leave so little that even their own copies may well be strangers."""
        if self.threshold is not None or self.model is None or len(self.model.columns) < 2:
            return np.zeros(0, np.int64)
        repeated = records.filter(records["copies"].to_numpy() > 1)
        scorer, each = self.search.scorer(repeated["text"]), np.arange(len(repeated))
        itself = ComparedPairs(scorer, each, each, scorer.compare(each, each))
        return repeated["id"].to_numpy()[ceiling(self.model.features(itself, self.search)) < self.edge_bar]


class Pairs:
    """Scores any pairs of nodes, each at most once."""

    def __init__(
        self, clusterer: Clusterer, nodes: pa.Table, left: np.ndarray, right: np.ndarray, edges: pa.Table
    ) -> None:
        self.clusterer, self.nodes = clusterer, nodes
        self.keys = np.minimum(left, right) << 32 | np.maximum(left, right)
        self.scores = {name: edges[name].to_numpy() for name in ("strength", "similarity")}
        self.scores[COLUMN_SCORES] = matrix_of(edges[COLUMN_SCORES])

    def find(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        keys = np.minimum(left, right) << 32 | np.maximum(left, right)
        found = find(keys, self.keys)
        if (found < 0).any():
            new, which = np.unique(keys[found < 0], return_inverse=True)
            found[found < 0] = len(self.keys) + which
            ids, search = self.nodes["id"].to_numpy(), self.clusterer.search
            batches = scored_in_order(search, self.nodes, self.nodes, ids[new >> 32], ids[new & 0xFFFFFFFF])
            pieces = [self.scores, *map(self.clusterer.scores, batches)]
            self.keys = np.append(self.keys, new)
            self.scores = {name: np.concatenate([piece[name] for piece in pieces]) for name in self.scores}
        return found

    def score(self, name: str, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        found = self.find(left, right)
        return self.scores[name][found]

    def strength(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.clip(self.score("strength", left, right), 0, 1)

    def unfloored(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.minimum(np.abs(self.score("strength", left, right)), 1)


class Graph:
    """Whole components. Nodes are numbered in the order of their ids."""

    def __init__(self, clusterer: Clusterer, nodes: pa.Table, edges: pa.Table) -> None:
        self.clusterer, self.nodes = clusterer, nodes.take(order_by(nodes["id"].to_numpy())).combine_chunks()
        self.ids = self.nodes["id"].to_numpy()
        self.left, self.right = find(edges["left"].to_numpy(), self.ids), find(edges["right"].to_numpy(), self.ids)
        self.pairs = Pairs(clusterer, self.nodes, self.left, self.right, edges)
        decided = edges["strength"].to_numpy() == DECIDED
        # What decisions tie together is never parted, and nor are copies.
        ties = (
            np.append(self.left[decided], np.arange(len(nodes))),
            np.append(self.right[decided], _copies(clusterer, self.nodes)),
        )
        self.units = lowest_connected(len(nodes), *ties)
        self.cannot_link = _cannot_link(clusterer, self.nodes, self.units)
        self._settled = self._settle_cliques()
        # Each node's cluster if there were no floors.
        self._unfloored = np.zeros(len(nodes), np.int64)
        if clusterer.threshold is None and any(c.min_similarity or c.must_agree for c in clusterer.search.spec.fuzzy):
            self._unfloored = self._link(self._settled, self.left, self.right, self.pairs.unfloored)

    def _settle_cliques(self) -> np.ndarray:
        """Each node's component if all its pairs are strong, so that any linkage would end there, or else its unit.

        Linkage would ask for most pairs of a small, dense component, round by round. Scoring them at once is faster.
        """
        count = len(self.ids)
        components = lowest_connected(count, np.append(self.left, np.arange(count)), np.append(self.right, self.units))
        members, starts, sizes = members_by_cluster(components, np.arange(count))
        edges = np.bincount(components[self.left], minlength=count)
        clique = (sizes <= SMALL_COMPONENT) & (2 * edges >= DENSE * sizes * (sizes - 1))
        after, ends = np.arange(1, count + 1), (starts + sizes * clique)[components[members]]
        ours, theirs = (members[each] for each in ranges(after, np.maximum(ends - after, 0)))
        clique[components[ours[self.pairs.strength(ours, theirs) <= self.clusterer.link_bar.strictest]]] = False
        clique[components[self.cannot_link.node]] = False
        return np.where(clique[components], components, self.units)

    def linked(self, edges: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
        """Each node's cluster, after linkage over the graph's edges or over others."""
        left, right = edges or (self.left, self.right)
        within = self._unfloored[left] == self._unfloored[right]
        veto = self._disagreeing if any(column.must_agree for column in self.clusterer.search.spec.fuzzy) else None
        return self._link(
            self.units if edges else self._settled, left[within], right[within], self.pairs.strength, veto
        )

    def _link(
        self, labels: np.ndarray, left: np.ndarray, right: np.ndarray, strength: Strength, veto: Veto | None = None
    ) -> np.ndarray:
        return link(labels, self.ids, left, right, strength, self.clusterer.link_bar, self.cannot_link, veto)

    @cached_property
    def _scorer(self) -> Scorer:
        return self.clusterer.search.scorer(self.nodes["text"])

    @cached_property
    def _agreed_values(self) -> np.ndarray:
        """A hash of each node's values in the columns that must agree."""
        fuzzy = self.clusterer.search.spec.fuzzy
        cells = self._scorer.tokens.cell_hash.reshape(-1, len(fuzzy))
        return reduce(lambda hashes, values: mix(hashes + values), cells[:, [c.must_agree for c in fuzzy]].T)

    def _disagreeing(self, labels: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """Whether any members of two clusters fail `must_agree`, which a blank between them would otherwise hide."""
        distinct = np.flatnonzero(first_seen(salted(self._agreed_values, labels)) == np.arange(len(labels)))
        distinct, sizes = distinct[np.argsort(labels[distinct], kind="stable")], np.bincount(labels[distinct])
        starts = offsets_of(sizes)
        merge, step = ranges(np.zeros(len(ours), np.int64), sizes[ours] * sizes[theirs])
        i, j = np.divmod(step, sizes[theirs][merge])
        failed = self._scorer.disagreeing(distinct[starts[ours][merge] + i], distinct[starts[theirs][merge] + j])
        return np.bincount(merge, failed.any(axis=1), len(ours)) > 0


def cluster(clusterer: Clusterer, nodes: pa.Table, edges: pa.Table) -> pa.Table:
    """For each record of whole components that is not canonical: its `id`, its scores against its canonical record,
    and that one's id, row and key as `canonical`, `other` and `key_out`."""
    graph = Graph(clusterer, nodes, edges)
    nodes, ids, pairs, units = graph.nodes, graph.ids, graph.pairs, graph.units
    everyone = np.arange(len(ids))

    canonical, pending, among_rest = everyone.copy(), np.ones(len(ids), bool), None
    while pending.any():
        labels = graph.linked(among_rest)
        canonical[pending] = _canonical_nodes(clusterer, nodes, labels, pairs, pending)[labels[pending]]
        members = np.flatnonzero(pending & (canonical != everyone))
        fits = canonical == everyone
        fits[members] = pairs.score("strength", members, canonical[members]) >= (clusterer.threshold or 0)
        pending &= ~(np.bincount(units, fits, len(ids)) > 0)[units]
        # Those that are too far from their canonical record regroup among themselves.
        left, right = pairs.keys >> 32, pairs.keys & 0xFFFFFFFF
        open_ = pending[left] & pending[right] & (pairs.scores["strength"] >= clusterer.edge_bar)
        among_rest = left[open_], right[open_]

    members = np.flatnonzero(canonical != everyone)
    found = pairs.find(members, canonical[members])
    named = {"canonical": "id", "other": "row", "key_out": "key_in"}
    return table_of(
        {"id": ids[members]}
        | {name: nodes[column].to_numpy()[canonical[members]] for name, column in named.items()}
        | {name: values[found] for name, values in pairs.scores.items() if name != "strength"}
    )


def _copies(clusterer: Clusterer, nodes: pa.Table) -> np.ndarray:
    """For each node, the first copy that it goes with: under `one_per`, the nth copies from all sources."""
    everyone = np.arange(len(nodes))
    if not clusterer.roles.source:
        return everyone
    decided = find(nodes["id"].to_numpy(), np.append(clusterer.rules.same, clusterer.rules.different)) >= 0
    texts, sources = nodes["text"].combine_chunks(), nodes[clusterer.roles.source]
    record = salted(mix(pc.index_in(texts, value_set=texts).to_numpy()), nodes["exact_key"].to_numpy())
    record = mix(salted(record, (everyone + 1) * decided))
    nth = occurrence(salted(hash_strings(sources), record)) * pc.is_valid(sources).to_numpy()
    layer = salted(record, nth)
    return find(layer, layer)


def _cannot_link(clusterer: Clusterer, nodes: pa.Table, units: np.ndarray) -> CannotLink:
    never = clusterer.rules.different
    node, tag = find(never.ravel(), nodes["id"].to_numpy()), np.repeat(np.arange(len(never), dtype=np.uint64), 2)
    node, tag = node[node >= 0], tag[node >= 0]
    if clusterer.roles.source:
        sources = nodes[clusterer.roles.source]
        hashes = hash_strings(sources)
        # Rows of one source that a decision ties together count as one.
        named = np.flatnonzero(pc.is_valid(sources).to_numpy())
        named = named[occurrence(salted(hashes, units)[named]) == 0]
        node, tag = np.append(node, named), np.append(tag, hashes[named])
    return CannotLink(node, tag)


def _canonical_nodes(
    clusterer: Clusterer, nodes: pa.Table, labels: np.ndarray, pairs: Pairs, pending: np.ndarray
) -> np.ndarray:
    """For each label, its canonical node: by the user's ordering, or else the one most like the other rows."""
    members, starts, sizes = members_by_cluster(labels, np.flatnonzero(pending))
    label, merits = labels[members], [-preference(nodes, clusterer.roles.ordering)[members]]
    if clusterer.roles.typical:
        size, copies = sizes[label], nodes["copies"].to_numpy()
        sampled = np.minimum(size, TYPICAL_SAMPLE)
        owner, step = ranges(np.zeros(len(members), np.int64), sampled)
        other = members[starts[label][owner] + step * size[owner] // sampled[owner]]
        apart = other != members[owner]
        owner, other = owner.compress(apart), other.compress(apart)
        likeness = np.bincount(owner, pairs.score("similarity", members[owner], other) * copies[other], len(members))
        likeness = likeness * (size - 1) / np.maximum(np.bincount(owner, minlength=len(members)), 1) + copies[members]
        merits = [likeness.round(6), pc.binary_length(nodes["text"]).to_numpy()[members], *merits]
    best = np.arange(len(members))
    for merit in merits:
        best = best.compress(merit[best] == run_maximum(label[best], merit[best]))
    best = members[best.compress(firsts(label[best]))]
    canonical = np.zeros(len(labels), np.int64)
    canonical[labels[best]] = best
    return canonical
