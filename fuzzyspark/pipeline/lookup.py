"""A lookup, from top to bottom. `api/lookup.py` loads the rows before this, and lays the answers out after it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from fuzzyspark.blocking.budget import Budget
from fuzzyspark.blocking.cross_join import MAX_PAIRS, pair_count
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import LEFT, RIGHT, Side
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.engine.flow import Flow
from fuzzyspark.model.model import Model
from fuzzyspark.pipeline.blocking import find_candidates
from fuzzyspark.pipeline.fitting import calibrated_model, fitted_model, fitting_sample
from fuzzyspark.pipeline.kinds import settle_kinds
from fuzzyspark.pipeline.matches import best_accepted, choose_reference_rows, near_misses, score_and_rank
from fuzzyspark.pipeline.options import Options
from fuzzyspark.pipeline.outcome import Outcome, Trace
from fuzzyspark.pipeline.recall import check_recall
from fuzzyspark.pipeline.records import tokenise
from fuzzyspark.pipeline.samples import statistics_of
from fuzzyspark.resolve.decisions import Rules
from fuzzyspark.resolve.ranking import Ranker
from fuzzyspark.roles import Roles
from fuzzyspark.settings import LookupSettings

ONE_TO_ONE_CHOICES = 5
SMALL_REFERENCE = 5_000


def lookup(rows: Flow, tables: Mapping[Side, Roles], options: Options[LookupSettings]) -> Outcome:
    """From both tables' packed rows to ANSWERS with a `rank` and a `confidence`. Unmatched rows have none."""
    # Unless a model is fitted, a row's matches must not depend on the other input rows.
    sampled = (RIGHT, LEFT) if options.fits_model else (RIGHT,)
    spec = settle_kinds(rows, options.known_spec, {side: tables[side] for side in sampled})
    records = tokenise(rows, spec, tables)
    search = lookup_search(replace(options, spec=spec), statistics_of(records, RIGHT, spec), rows.shards)
    return match_records(records, search, options)


def match_records(records: Flow, search: Search, options: Options[LookupSettings]) -> Outcome:
    """The steps that a lookup in a stored index shares."""
    settings, rules = options.settings, options.decisions.rules(records, RIGHT)

    # Block: the inverted index and the token join, or the cross join.
    exhaustive = settings.exhaustive or _floors_need_all_pairs(records, search)
    candidates = find_candidates(records, search, rules, exhaustive)

    # Score, rank, and choose a reference row for each match.
    model = _model(records, candidates, search, rules, options)
    ranker = Ranker(search, options.threshold, model, rules, settings.likely)
    matches = score_and_rank(records, candidates, ranker, settings)
    answers = choose_reference_rows(matches, records, settings)

    counts = records.counts + candidates.counts + answers.counts
    outcome = Outcome(answers, search.statistics, model, counts, Trace(records, candidates, ranker, exhaustive))
    outcome.near_misses, outcome.near_miss_scale = near_misses(answers, records)
    if settings.check_recall:
        outcome.recall = check_recall(records, candidates, search, partial(best_accepted, ranker))
    return outcome


def lookup_search(options: Options[LookupSettings], statistics: TermStatistics, shards: int) -> Search:
    wanted = ONE_TO_ONE_CHOICES if options.settings.one_to_one else int(options.settings.max_matches)
    return Search(
        options.spec,
        statistics,
        Budget.for_size(statistics.records, wanted).widened(statistics.records),
        shards,
        RIGHT,
        settle_exact=wanted == 1 and not options.decisions,
        at_least=wanted + options.decisions.most_refused if options.threshold == 0 else 0,
        applies_floors=options.threshold is not None,
    )


def _floors_need_all_pairs(records: Flow, search: Search) -> bool:
    """Which rows meet a column's floor, however unlike they are otherwise, only comparing them all can tell."""
    floored = search.at_least > 0 and any(column.min_similarity for column in search.spec.fuzzy)
    return floored and records.count(RIGHT.records) <= SMALL_REFERENCE and pair_count(records, RIGHT) <= MAX_PAIRS


def _model(records: Flow, candidates: Flow, search: Search, rules: Rules, options: Options[LookupSettings]) -> Model:
    if options.fits_model:
        return fitted_model(*fitting_sample(records, candidates, search, rules), search, rules)
    # With no cut at all, the confidence is all that there is to go by, and decides no match.
    if options.model is None and options.threshold == 0 and not options.settings.likely.confidence:
        return calibrated_model(records, candidates, search)
    return options.model or Model.prior("lookup", search.spec.fuzzy, search.statistics)
