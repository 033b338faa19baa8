"""Average linkage, on strengths that are given outright."""

import numpy as np
import pytest

from fuzzyspark.resolve.linkage import Bar, CannotLink, link

NO_RULES = CannotLink(np.zeros(0, np.int64), np.zeros(0, np.uint64))
PLAIN, LENIENT = Bar(0.4), Bar(0.4, leniency=5)


def clusters(strengths, bar):
    nodes, (left, right) = np.arange(len(strengths)), np.triu_indices(len(strengths), 1)
    return len(set(link(nodes, nodes, left, right, lambda ours, theirs: strengths[ours, theirs], bar, NO_RULES)))


def two_cliques(first, second, between):
    side = np.repeat([0, 1], [first, second])
    return np.where(side[:, None] == side, 0.99, between)


@pytest.mark.parametrize(
    ("sizes", "between", "plain", "lenient"),
    [((6, 1), 0.3, 2, 1), ((6, 6), 0.5, 1, 2), ((6, 6), 0.7, 1, 1), ((1, 1), 0.39, 2, 2), ((1, 1), 0.41, 1, 1)],
)
def test_dirt_excuses_a_stray_record_but_not_two_groups_that_differ(sizes, between, plain, lenient):
    strengths = two_cliques(*sizes, between)
    assert (clusters(strengths, PLAIN), clusters(strengths, LENIENT)) == (plain, lenient)


def test_a_record_that_one_member_rejects_gets_no_benefit_of_the_doubt():
    strengths = two_cliques(6, 1, 0.38)
    assert clusters(strengths, LENIENT) == 1
    strengths[0, 6] = strengths[6, 0] = 0.05
    assert clusters(strengths, LENIENT) == 2


@pytest.mark.parametrize("seed", range(20))
def test_pairs_above_the_strictest_bar_always_make_one_cluster(seed):
    rng = np.random.default_rng(seed)
    bar = Bar(0.4, leniency=rng.uniform(0, 6))
    assert clusters(two_cliques(*rng.integers(1, 12, 2), bar.strictest + 1e-6), bar) == 1
    assert clusters(two_cliques(3, 3, bar.strictest - 1e-6), bar) == 2
