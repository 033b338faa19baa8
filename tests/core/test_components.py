import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

import fuzzyspark as fs
from fuzzyspark.channels import EDGES, LABELS
from fuzzyspark.engine import engine_for
from fuzzyspark.engine.local.flow import LocalFlow
from fuzzyspark.engine.local.spill import Workspace
from fuzzyspark.resolve import components


def random_ids(count, seed=0):
    return np.random.default_rng(seed).integers(0, 2**63 - 1, count)


def labelled(ids, left, right, strength=1.0, flow=None, shards=4, **limits):
    """Each node's label, the edges that are left and the number cut."""
    strength = np.broadcast_to(strength, len(left)).astype(float)
    table = pa.table({"left": ids[left], "right": ids[right], "strength": strength})
    flow = flow or LocalFlow(shards=shards)
    homes = list(EDGES.by_id(table, "left", flow.shards))
    edges = flow.of(homes + [parcel for home in homes for parcel in components.links_of(home.table, home.shard)]).keep()
    labels, edges, cut = components.connected_components(edges, **limits)
    found = labels.table(LABELS).to_pandas().set_index("id")["label"]
    assert found.index.is_unique
    return np.array([found.get(node, node) for node in ids] if len(found) < len(ids) else found[ids]), edges, cut


def by_scipy(ids, left, right):
    _, labels = connected_components(coo_matrix((np.ones(len(left)), (left, right)), (len(ids),) * 2), directed=False)
    lowest = np.full(len(ids), 2**63 - 1)
    np.minimum.at(lowest, labels, ids)
    return lowest[labels]


@pytest.mark.parametrize("task_edges", [10**6, 150])
@pytest.mark.parametrize("seed", range(8))
def test_random_graphs_agree_with_scipy(seed, task_edges):
    rng, ids = np.random.default_rng(seed), random_ids(600, seed)
    left, right = rng.integers(0, len(ids), (2, [0, 160, 300, 900][seed % 4]))
    labels, _, cut = labelled(ids, left, right, shards=1 + seed, task_edges=task_edges)
    assert (labels == by_scipy(ids, left, right)).all() and cut == 0


@pytest.mark.parametrize("order", [np.array, np.sort], ids=["shuffled", "ascending"])
def test_a_path_of_100_000_nodes_in_distributed_rounds(order):
    ids, steps = order(random_ids(100_000)), np.arange(99_999)
    labels, _, cut = labelled(ids, steps, steps + 1, task_edges=20_000)
    assert (labels == ids.min()).all() and cut == 0


def test_distributed_rounds_on_spark(spark):
    ids, engine = random_ids(60), engine_for(spark.range(1))
    left, right = np.random.default_rng(1).integers(0, len(ids), (2, 40))
    labels, *_ = labelled(ids, left, right, flow=engine.flow(shards=2), task_edges=39)
    engine.release()
    assert (labels == by_scipy(ids, left, right)).all()


@pytest.mark.parametrize(("shards", "task_edges"), [(1, 10**6), (6, 900)])
def test_a_giant_loses_its_weak_edges_and_others_lose_none(shards, task_edges):
    ids, steps = random_ids(2_010), np.delete(np.arange(2_009), 1_999)
    strength = np.where(steps >= 2_000, 0.3, np.where(steps % 2, 0.5, 0.95))
    labels, _, cut = labelled(ids, steps, steps + 1, strength, shards=shards, largest=100, task_edges=task_edges)
    assert (labels[0:2_000:2] == labels[1:2_000:2]).mean() > 0.8
    assert (labels[1:1_999:2] != labels[2:2_000:2]).all()
    assert len(set(labels[2_000:])) == 1
    assert cut == len(set(labels)) - 2


def test_a_giant_of_equal_edges_is_cut_alike_in_any_number_of_shards():
    ids = random_ids(1_000)
    left, right = np.random.default_rng(2).integers(0, len(ids), (2, 4_000))
    one, many = (labelled(ids, left, right, shards=shards, largest=50)[0] for shards in (1, 7))
    assert (one == many).all()
    assert 1 < np.unique(one, return_counts=True)[1].max() <= 50


def test_decisions_are_never_cut():
    ids, steps = random_ids(200), np.arange(199)
    labels, *_ = labelled(ids, steps, steps + 1, np.where(steps % 10 == 9, 0.9, 2), largest=10)
    assert (labels.reshape(20, 10) == labels[::10, None]).all()
    with pytest.raises(fs.LimitError, match="'same' decisions"):
        labelled(ids, steps, steps + 1, 2, largest=10)


@pytest.mark.parametrize("shape", ["rising path", "falling path", "shuffled path", "star on the highest"])
def test_one_task_labels_deep_and_wide_trees(shape):
    nodes = np.arange(5_000)
    shuffled = np.random.default_rng(0).permutation(nodes)
    order = {"falling path": nodes[::-1], "shuffled path": shuffled}.get(shape, nodes)
    left, right = order[:-1], np.full(len(nodes) - 1, nodes[-1]) if shape.startswith("star") else order[1:]
    kept = np.arange(len(left)) % 1_000 > 0
    found = components.lowest_connected(len(nodes), left[kept], right[kept])
    assert (found == by_scipy(nodes, left[kept], right[kept])).all()


def test_the_local_engine_labels_as_many_links_in_one_task_as_its_memory_allows(monkeypatch):
    monkeypatch.setattr("fuzzyspark.engine.flow.TASK_BYTES", 0)
    rounds, large_star = [], components._large_star
    monkeypatch.setattr(components, "_large_star", lambda *args: rounds.append(1) or large_star(*args))
    ids, steps = random_ids(1_001), np.arange(1_000)
    for memory, in_rounds in (("1g", False), ("100k", True)):
        labels, *_ = labelled(ids, steps, steps + 1, flow=LocalFlow(shards=2, workspace=Workspace(memory=memory)))
        assert (labels == ids.min()).all() and bool(rounds) == in_rounds
