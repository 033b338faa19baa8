"""From records to candidate pairs, for lookups and groupings alike."""

from dataclasses import replace

import numpy as np

from fuzzyspark.blocking.candidates import fetch_candidates
from fuzzyspark.blocking.cross_join import cross_join
from fuzzyspark.blocking.inverted_index import inverted_index, token_join
from fuzzyspark.blocking.search import Search
from fuzzyspark.engine.flow import Flow
from fuzzyspark.progress import progress
from fuzzyspark.resolve.decisions import Rules

EXHAUSTIVE_CANDIDATES = 64


def find_candidates(records: Flow, search: Search, rules: Rules, exhaustive: bool) -> Flow:
    """A kept flow of CANDIDATES and PARTNERS, addressed to the shards of their left records."""
    progress(0.3, "finding candidates")
    if exhaustive:
        search = _unbudgeted(search)
        pairs = cross_join(records, search)
    else:
        pairs = token_join(inverted_index(records, search), search)
    if len(rules.same):
        pairs += pairs.of(rules.required(search.shards))
    return fetch_candidates(pairs, records, search)


def _unbudgeted(search: Search) -> Search:
    most = max(search.budget.candidates, EXHAUSTIVE_CANDIDATES)
    return replace(search, budget=replace(search.budget, candidates=most, margin=np.inf, everything=True), at_least=0)
