"""A grouping, from top to bottom. `api/group.py` loads the rows before this, and lays the answers out after it."""

from dataclasses import replace
from functools import cache, partial

from fuzzyspark.blocking.budget import Budget
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import LEFT
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.engine.flow import Flow
from fuzzyspark.pipeline.blocking import find_candidates
from fuzzyspark.pipeline.fitting import fitted_model, fitting_sample
from fuzzyspark.pipeline.groups import (
    answer_rows,
    best_edges,
    cluster_components,
    is_worth_screening,
    passing_candidates,
    screened,
    whole_components,
)
from fuzzyspark.pipeline.kinds import settle_kinds
from fuzzyspark.pipeline.options import Options
from fuzzyspark.pipeline.outcome import Outcome, Trace
from fuzzyspark.pipeline.recall import check_recall
from fuzzyspark.pipeline.records import tokenise
from fuzzyspark.pipeline.samples import statistics_of
from fuzzyspark.resolve.clustering import Clusterer
from fuzzyspark.roles import Roles
from fuzzyspark.settings import GroupSettings


def group(rows: Flow, roles: Roles, options: Options[GroupSettings]) -> Outcome:
    """From packed rows to ANSWERS with a `key_in` and a `key_out`. `other` is the canonical row, or -1 for itself."""
    spec = settle_kinds(rows, options.known_spec, {LEFT: roles})
    records = tokenise(rows, spec, {LEFT: roles})
    return group_records(records, group_search(records, replace(options, spec=spec)), roles, options)


def group_records(records: Flow, search: Search, roles: Roles, options: Options[GroupSettings]) -> Outcome:
    """The steps that a run on a stored state shares."""
    settings, rules = options.settings, options.decisions.rules(records, LEFT)

    # Block: the inverted index and the token join, or the cross join.
    candidates = find_candidates(records, search, rules, settings.exhaustive)

    # Score the candidates, and keep the strong ones as the edges of a graph.
    sample = cache(partial(fitting_sample, records, candidates, search, rules))
    model = fitted_model(*sample(), search, rules) if options.fits_model else options.model
    clusterer = Clusterer(search, roles, options.threshold, model, rules)
    if is_worth_screening(candidates, clusterer, settings.exhaustive):
        clusterer = screened(clusterer, sample()[0])
    components, cut = whole_components(records, candidates, clusterer)

    # Split each connected component into groups that do not chain, each with its canonical record.
    answers = answer_rows(cluster_components(components, clusterer), records, clusterer)

    counts = records.counts + candidates.counts + answers.counts
    counts["cut"] = cut
    trace = Trace(records, candidates, clusterer, settings.exhaustive)
    outcome = Outcome(answers, search.statistics, clusterer.model, counts, trace)
    if settings.check_recall:
        is_match, passing = partial(best_edges, clusterer), partial(passing_candidates, clusterer)
        outcome.recall = check_recall(records, candidates, search, is_match, passing)
    return outcome


def retraced(rows: Flow, roles: Roles, options: Options, partial_trace: Trace) -> Trace:
    """Put all of a stored state's rows through the first steps, with the statistics and the model that it keeps."""
    search, exhaustive = partial_trace.resolver.search, partial_trace.exhaustive
    records = tokenise(rows, search.spec, {LEFT: roles})
    rules = options.decisions.rules(records, LEFT)
    candidates = find_candidates(records, search, rules, exhaustive)
    return Trace(records, candidates, replace(partial_trace.resolver, rules=rules), exhaustive)


def group_search(records: Flow, options: Options[GroupSettings], frozen: TermStatistics | None = None) -> Search:
    """A stored state brings its `frozen` statistics."""
    statistics = frozen or statistics_of(records, LEFT, options.spec)
    budget = Budget.for_size(statistics.records)
    if options.threshold is not None:  # under "auto", the poor pairs that blocking misses make the groups no better
        budget = budget.whole_if_cheap(statistics.records, statistics.letters)
    return Search(options.spec, statistics, budget, records.shards, LEFT, applies_floors=options.threshold is not None)
