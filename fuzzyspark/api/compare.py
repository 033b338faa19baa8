"""`fs.compare`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.api import results
from fuzzyspark.engine import engine_for
from fuzzyspark.engine.base import Engine
from fuzzyspark.engine.flow import Channel, Flow, Parts
from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.output import Output
from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.quality.comparison import cards, groupings, lookups, pairing
from fuzzyspark.quality.comparison.columns import Columns, Named, answer_columns, original
from fuzzyspark.quality.comparison.pairing import CHANGES, KEY_SEPARATOR, NEW, OLD, REFERENCE, SAMPLE, Compared
from fuzzyspark.quality.comparison.result import Comparison, GroupComparison, LookupComparison
from fuzzyspark.quality.comparison.thresholds import nearest_threshold
from fuzzyspark.quality.layout import column_names
from fuzzyspark.quality.reading import result_reader
from fuzzyspark.settings import Frame, Place, column_name


def compare(
    old: Frame,
    new: Frame,
    key: str | Sequence[str],
    *,
    match: str | None = None,
    old_match: str | None = None,
    group: str | None = None,
    old_group: str | None = None,
    reference: Frame | None = None,
    reference_key: str | None = None,
    scratch: Place | None = None,
) -> Comparison:
    """How far two results of a lookup or a grouping agree: an SSIS package's or an earlier run's, and a new one.

    `key` identifies an input row in both. A grouping's answer is `_key_out`, or the column that `group` names; only
    which rows share a value counts. A lookup's is the copy of the reference's key, which `match` names, and is blank
    for no match; of several matches for a row, the best counts. `old_group` and `old_match` are for where the old
    result's name differs. Keys compare as text. The `reference` lets the page show matches whose values were not
    copied, and `reference_key` is its key.

    The call reads each frame once and does its work before it returns.
    """
    keys = [key] if isinstance(key, str) else list(key or ())
    if not keys:
        raise ConfigError("key is missing; name the column that identifies an input row in both results")
    engine = engine_for(new, scratch, role="new result")
    columns = _columns(old, "old result"), _columns(new, "new result")
    named = Named(match, old_match, reference_key, group, old_group)
    for argument, name in vars(named).items():
        if name is not None:
            column_name(argument, name)
    task, old_answer, answer = answer_columns(*columns, keys, named)
    intakes, tables = {}, {}
    intakes[OLD], tables[OLD] = _table(engine, OLD, old, columns[0], task, keys, old_answer)
    intakes[NEW], tables[NEW] = _table(engine, NEW, new, columns[1], task, keys, answer)
    if reference is not None:
        if task == "group":
            raise ConfigError("a grouping has no reference; leave it out")
        its_columns, its_keys = _columns(reference, "reference"), [reference_key or original(answer)]
        intakes[REFERENCE], tables[REFERENCE] = _table(engine, REFERENCE, reference, its_columns, task, its_keys)
    output = Output([], [Column(name, pa.string()) for name in (*keys, *_free_names(keys))])
    kind, facts = GroupComparison if task == "group" else LookupComparison, dict[str, Any]()

    def work(run: results.Run) -> Frame:
        rows = engine.load(intakes)
        found = _compared(rows, task, [tables[OLD], tables[NEW]])
        _check_keys(found.counts, task, [tables[OLD], tables[NEW]])
        sample = found.only(SAMPLE).then(pairing.merge_samples, shards=1).table(SAMPLE).to_pylist()
        if task == "group":
            listed = [cards.group_card(row, tables[NEW]) for row in sample]
        else:
            known = _reference_rows(rows, tables[REFERENCE], sample) if REFERENCE in tables else {}
            listed = [cards.lookup_card(row, tables[OLD], tables[NEW], columns[1], known) for row in sample]
        facts.update({each.name: found.counts[each.name] for each in fields(kind)})
        facts.update(sample=listed, nearest=nearest_threshold(task, found.counts))
        return engine.frame(found.only(CHANGES), partial(_changed_rows, len(keys)), output)

    changes = results.Plan(engine, output, work).run()
    return kind(**facts | {"changes": changes})


def _columns(frame: Frame, role: str) -> Columns:
    run = results.run_behind(frame)
    return Columns(role, column_names(frame, role), run.summary if run else None)


def _table(
    engine: Engine,
    channel: Channel,
    frame: Frame,
    columns: Columns,
    task: str,
    keys: list[str],
    answer: str | None = None,
) -> tuple[Intake, Compared]:
    score = columns.find("_score" if task == "group" else "_Similarity")
    rank = None if task == "group" else columns.find("_Rank")
    # Both groupings hold the same rows, so the page needs the values of only one.
    shown = [] if task == "group" and channel == OLD else columns.shown([*keys, answer])
    needed = [*keys, *shown, *filter(None, (answer, score, rank))]
    intake = engine.intake(frame, columns.role, needed)
    return intake, Compared(channel, result_reader(intake, needed), keys, shown, answer, score, rank)


def _compared(rows: Flow, task: str, both: Sequence[Compared]) -> Flow:
    by_key = rows.only(OLD, NEW).then(partial(pairing.send_by_key, both, rows.shards))
    if task == "lookup":
        return by_key.then(lookups.compare_matches).keep()
    by_old_group = by_key.then(partial(groupings.gather_old_groups, rows.shards))
    by_new_group = by_old_group.then(partial(groupings.find_splits, rows.shards))
    return by_new_group.then(groupings.find_merges).keep()


def _check_keys(counts: Mapping[str, int], task: str, both: Sequence[Compared]) -> None:
    named = " and ".join(map(repr, both[0].keys))
    for result in both:
        name, may_repeat = result.channel.name, task == "lookup" and (result.score or result.rank)
        if counts[f"{name}_blank_keys"] or (counts[f"{name}_repeats"] and not may_repeat):
            raise DataError(f"{named} is blank or repeated in the {name} result; give a key that tells its rows apart")
    if not counts["rows"]:
        raise DataError(f"the results have no value of {named} in common; give the key of the input rows")


def _reference_rows(rows: Flow, reference: Compared, sample: list[dict[str, Any]]) -> dict[str, Any]:
    wanted = [row[side] for row in sample for side in ("old", "new") if row[side] is not None]
    found = rows.only(REFERENCE).then(partial(lookups.reference_rows, reference, wanted)).table(REFERENCE)
    return {row["key"]: cards.values_of(row, reference) for row in found.to_pylist()}


def _free_names(keys: Sequence[str]) -> list[str]:
    taken = {name.casefold() for name in keys}
    return [f"_{name}" if name in taken else name for name in ("old", "new", "change")]


def _changed_rows(key_parts: int, parts: Parts) -> Iterator[pa.Table]:
    rows = parts[CHANGES]
    split = pc.split_pattern(rows["key"], KEY_SEPARATOR, max_splits=key_parts - 1)
    columns = [*(pc.list_element(split, index) for index in range(key_parts)), rows["old"], rows["new"], rows["change"]]
    yield pa.table({f"c{index}": values for index, values in enumerate(columns)})
