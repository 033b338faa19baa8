"""Everything that the review page knows, as plain data of bounded size."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Replay
from fuzzyspark.channels import LEFT, RIGHT
from fuzzyspark.columns import Exact
from fuzzyspark.engine.base import Engine
from fuzzyspark.engine.values import TEXT
from fuzzyspark.quality.cards import Card, cards_of
from fuzzyspark.quality.extras import Extras
from fuzzyspark.quality.layout import Field, Layout, column_names
from fuzzyspark.quality.pages import as_json
from fuzzyspark.quality.reading import NO_STEP, RESULT, STEPS, histogram, ids_of, result_reader, steps_of
from fuzzyspark.quality.reasons import LEAST_PARTLY, Pair, reasons
from fuzzyspark.quality.sample import DECIDED, MAX_MEMBERS, SCORES, Sampler, blanks_in
from fuzzyspark.quality.shown import MAX_CHARACTERS, Row
from fuzzyspark.settings import Frame

MAX_DATA_BYTES = 4_500_000  # with the page's own code, under 5 MB; the decisions that a run was given come on top
MAX_EXTRA_BYTES = 1_500_000  # of those, for a whole reference; a third as much for each table's decided rows
MAX_OTHER_FIELDS = 40
MAX_REMARKED = 1_500  # pairs, from the most wanted cards, whose reasons say how their values were read
MAX_PLACEHOLDERS, PLACEHOLDER_CHARACTERS = 12, 60


def page_content(engine: Engine, result: Frame, whole: Layout, replay: Replay | None) -> dict[str, Any]:
    layout = replace(whole, fields=whole.fields[: len(whole.compared) + MAX_OTHER_FIELDS])
    summary, lookup = layout.summary, layout.task == "lookup"
    decisions = summary.decisions if summary else ()
    by_confidence = lookup and summary is not None and summary.threshold == "auto" and "_Confidence" in layout.added

    # A row is found again in the run by the hash of all the input's columns, which come first in the result.
    own = replay.intakes[LEFT].names if replay else []
    if column_names(result, "result")[: len(own)] != own:  # a pandas frame can be changed in place
        own, replay = [], None
    shown = [name for field in layout.fields for name in (*field.left, *field.right, field.score)]
    names = list(filter(None, [*layout.added.values(), layout.key, layout.reference_key, *shown]))
    intake = engine.intake(result, "result", [*own, *names])
    reader = result_reader(intake, names)
    if not lookup:  # hashing every column would take longer than the sampling does
        intake.packer.identifying = [intake.column(layout.added["_key_in"])]
    loaded = engine.load({RESULT: intake})
    sampler = Sampler(layout, reader, by_confidence, _held_pairs(decisions if lookup else ()))
    sample = sampler.sample(loaded)
    cards = cards_of(loaded, layout, reader, sample, intake.columns[: len(own)])

    extras = Extras(replay, layout) if replay and cards.cards else None
    if extras:
        extras.add_candidates(cards)
    _add_reasons(cards.cards, layout)
    more_rows, whole_reference = _more_rows(extras, decisions) if extras else ({}, False)
    content = {
        "task": layout.task,
        **_figures(sample.counts, layout, by_confidence),
        **_described(layout, sample.counts),
        "fieldsLeftOut": len(whole.fields) - len(layout.fields),
        "hasCandidates": extras is not None,
        "questions": extras.questions() if extras else [],
        "moreRows": more_rows,
    }
    items = _fitting(cards.cards, MAX_DATA_BYTES - _size(content))
    rows = summary.rows if summary else sample.counts["rows"]
    every_row = whole_reference if lookup else sum(1 + len(item["members"]) for item in items) == rows
    return content | {"items": items, "holdsEveryRow": every_row, "decisions": decisions}


def _held_pairs(decisions: Sequence[tuple[str, str, str]]) -> np.ndarray:
    return ids_of(*(pa.array([each[end] for each in decisions if each[2] == "same"], TEXT) for end in (0, 1)))


def _add_reasons(cards: Sequence[Card], layout: Layout) -> None:
    columns = [field.compared for field in layout.fields if field.compared]
    rows, pairs = [], []
    for card in cards:
        for row in (*card["members"], *card["candidates"]):
            against = card["members"][row["near"]] if "near" in row else card["head"]
            rows.append(row)
            pairs.append(Pair(against["values"][: len(columns)], row["values"][: len(columns)], row["scores"]))
    remarked = [at for at, row in enumerate(rows) if (row["score"] or 0) >= LEAST_PARTLY][:MAX_REMARKED]
    for row, why in zip(rows, reasons(columns, pairs, remarked), strict=True):
        row["why"] = why


def _more_rows(extras: Extras, decisions: Sequence[tuple[str, str, str]]) -> tuple[dict[str, list[Row]], bool]:
    """The rows that decisions name and, if it is small, the whole reference; and whether that is so."""
    reference = extras.small_reference()
    if reference and _size(reference) > MAX_EXTRA_BYTES:
        reference = None
    ends = {LEFT: [0], RIGHT: [] if reference else [1]} if extras.other == RIGHT else {LEFT: [0, 1]}
    keys = {side: list(dict.fromkeys(each[end] for each in decisions for end in own)) for side, own in ends.items()}
    rows = {side.name: _fitting(extras.keyed_rows(side, keys[side]), MAX_EXTRA_BYTES // 3) for side in keys}
    return rows | ({RIGHT.name: reference} if reference else {}), bool(reference)


def _figures(counts: Counter[str], layout: Layout, by_confidence: bool) -> dict[str, Any]:
    summary = layout.summary
    totals = {name: counts[name] for name in ("rows", "matched", "further", "groups", "joined", "largest")}
    unsaid = MAX_MEMBERS if counts["further"] else 1
    return {
        "totals": totals | {"solid": counts["solid"] if "_Match" in layout.added else None},
        "scale": "confidence" if by_confidence else "similarity",
        "histogram": histogram(counts, SCORES),
        "decidedHistogram": histogram(counts, DECIDED),
        "nearMisses": _near_misses(layout, by_confidence),
        "run": summary and {"threshold": summary.threshold, "rows": summary.rows, "decided": summary.decided()},
        "isState": bool(summary and "_group_id" in summary.names),
        "maxMatches": (summary and summary.max_matches) or unsaid,
        "oneToOne": bool(summary and summary.one_to_one),
    }


def _near_misses(layout: Layout, by_confidence: bool) -> dict[str, Any] | None:
    """The best candidates that the run turned down, by hundredth, in rows. The result itself scores them 0."""
    summary = layout.summary
    if summary is None or layout.task != "lookup" or not summary.near_misses:
        return None
    steps = steps_of(np.array(summary.near_misses)[:, int(by_confidence)])
    counts = np.bincount(steps[steps != NO_STEP], minlength=STEPS + 1) * summary.near_miss_scale
    return {"histogram": counts.tolist(), "sampled": len(steps), "scale": summary.near_miss_scale}


def _described(layout: Layout, counts: Counter[str]) -> dict[str, Any]:
    fitted = {column.name: column for column in layout.summary.columns} if layout.summary else {}
    columns = []
    for index, field in enumerate(layout.compared):
        name = field.compared.column if field.compared else ""
        column = {"name": name, "kind": _kind(field), "blanks": counts[blanks_in(index)] / max(counts["rows"], 1)}
        if found := fitted.get(name):
            placeholders = [str(value)[:PLACEHOLDER_CHARACTERS] for value in found.placeholders]
            column |= {"weight": found.weight, "readAs": found.kind, "placeholders": placeholders[:MAX_PLACEHOLDERS]}
            column["morePlaceholders"] = len(placeholders[MAX_PLACEHOLDERS:])
        columns.append(column)
    fields = [
        {
            "left": " + ".join(field.left) or None,
            "right": " + ".join(map(layout.in_reference, field.right)) or None,
            "kind": _kind(field),
            "isJoined": max(len(field.left), len(field.right)) > 1,
        }
        for field in layout.fields
    ]
    keys = {"left": layout.key, "right": layout.reference_key and layout.in_reference(layout.reference_key)}
    given = [option for option in ("key", "reference_key") if getattr(layout.summary, option, None)]
    return {"columns": columns, "fields": fields, "keys": keys, "keysGiven": given, "maxCharacters": MAX_CHARACTERS}


def _kind(field: Field) -> str:
    return "other" if field.compared is None else "exact" if isinstance(field.compared, Exact) else "fuzzy"


def _fitting(entries: Sequence[Any], room: int) -> list[Any]:
    kept = []
    for entry in entries:
        if (size := _size(entry) + 1) <= room:
            room -= size
            kept.append(entry)
    return kept


def _size(value: Any) -> int:
    return len(as_json(value).encode())
