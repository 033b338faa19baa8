"""`fs.lookup`."""

from collections.abc import Mapping, Sequence
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from fuzzyspark.api import arguments
from fuzzyspark.api.arguments import Place, Synonyms, Threshold
from fuzzyspark.api.index import Index
from fuzzyspark.api.results import REHEARSING, Names, Output, Replay, running
from fuzzyspark.columns import Cutoff, On
from fuzzyspark.engine.intake import Intake, load
from fuzzyspark.engine.rows import lend_rows
from fuzzyspark.engine.spark.frames import require_columns, require_frame
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.errors import ConfigError
from fuzzyspark.model.model import Model
from fuzzyspark.pipeline.lookup import run_lookup
from fuzzyspark.pipeline.lookup_rows import LookupRows
from fuzzyspark.pipeline.records import Layout
from fuzzyspark.pipeline.steps import Options
from fuzzyspark.store.index.searching import search_index

SOLID, LIKELY = Cutoff(confidence=0.9), Cutoff()


def lookup(
    source: DataFrame,
    reference: DataFrame | Index,
    on: On | None = None,
    *,
    threshold: Threshold = "auto",
    max_matches: int = 1,
    exhaustive: bool = False,
    delimiters: str | None = None,
    copy: Sequence[str] | Mapping[str, str] | None = None,
    prefix: str = "Ref_",
    names: Names | None = None,
    solid: Cutoff = SOLID,
    likely: Cutoff = LIKELY,
    model: Model | Place | None = None,
    synonyms: Synonyms | None = None,
    one_to_one: bool = False,
    key: str | None = None,
    reference_key: str | None = None,
    decisions: DataFrame | None = None,
    scratch: Place | None = None,
    shards: int | None = None,
    check_recall: bool = False,
) -> DataFrame:
    """Find each row's best matches in `reference`.

    Every input row comes back: once for each match, up to `max_matches`, or once with null reference columns, scores
    of 0 and a null `_Rank` if it has none. Blanks and placeholders match nothing. Scores run from 0 to 1. A numeric
    `threshold` cuts and ranks on `_Similarity`; "auto" does both on the probability of a match. Of reference rows that
    normalise alike, one equal as typed comes first, then the lowest `reference_key`; other ties fall by content.

    An `Index` brings its own `on`, `delimiters`, `synonyms`, `reference_key` and any `model`.

    The call reads each frame once and runs its Spark jobs before it returns. The result is valid until `fs.release`.
    """
    require_frame(source, "input")
    arguments.check_kinds(exhaustive=exhaustive, check_recall=check_recall, one_to_one=one_to_one, scratch=scratch)
    arguments.check_kinds(key=key, reference_key=reference_key, prefix=prefix, copy=copy)
    if isinstance(reference, Index):
        spec = reference.spec_for(on, delimiters, synonyms, reference_key)
        if not REHEARSING.get():
            reference.catch_up(scratch)
        model, reference_key = model or reference.model_for(spec), reference.key
        stored, reference = reference.snapshot, reference.empty_reference()
    else:
        require_frame(reference, "reference")
        stored, spec = None, arguments.checked_spec(on, delimiters, synonyms)
    if one_to_one and max_matches != 1:
        raise ConfigError(
            f"one_to_one gives each row one match, but max_matches is {max_matches}; leave one of them out"
        )
    if not isinstance(solid, Cutoff) or not isinstance(likely, Cutoff):
        raise ConfigError("solid and likely are cut-offs; write them as fs.Cutoff(similarity=0.8, confidence=0.9)")
    if decisions is not None and not (key and reference_key):
        raise ConfigError("decisions name rows by their keys; pass key= and reference_key=")
    options = Options(
        spec,
        arguments.checked_threshold(threshold),
        arguments.checked_count("max_matches", max_matches, arguments.MAX_MATCHES),
        exhaustive,
        arguments.checked_model(model, "lookup", spec),
        arguments.checked_decisions(decisions, one_table=False, one_to_one=one_to_one),
        one_to_one,
        check_recall,
        likely,
    )
    copied = _copied(reference, copy)
    needed = [*(column.reference_column for column in spec.on), *copied, *([reference_key] if reference_key else [])]
    require_columns(reference, needed, "reference")
    left, right = Intake(source, "input"), Intake(reference, "reference", None if stored else needed)
    layouts = {
        "left": _layout(left, [column.column for column in spec.on], key, options, 0),
        "right": _layout(right, [column.reference_column for column in spec.on], reference_key, options, 1),
    }
    added = [(prefix + name, right.kind(name)) for name in copied]
    scores = ["_Similarity", "_Confidence", *(f"_Similarity_{column.column}" for column in spec.fuzzy)]
    added += [*((name, T.DoubleType()) for name in scores), ("_Rank", T.IntegerType()), ("_Match", T.StringType())]
    renamed = {prefix + name: new for name, new in copy.items()} if isinstance(copy, Mapping) else {}
    output = Output(left.fields, added, {**renamed, **names} if isinstance(names, Mapping) else names or renamed)
    lent = [right.column(name) for name in copied]
    last = LookupRows(left.columns, lent, len(spec.fuzzy), solid, output.wanted)
    if REHEARSING.get():
        return source.sparkSession.createDataFrame([], output.schema)

    with running(Scratch(source.sparkSession, scratch)) as run:
        shards = arguments.checked_shards(shards)
        if stored:
            rows, outcome, others = search_index(stored, left, layouts, options, lent, run.scratch, shards)
        else:
            rows = load({"left": left, "right": right}, run.scratch, shards, exhaustive)
            outcome = run_lookup(rows, layouts, options)
            run.replay = Replay(rows, layouts, options, outcome)
            asked = outcome.answers.only("asks") + rows.only("right")
            others = asked.then(partial(lend_rows, "right", lent, rows.shards))
        delivered = others + outcome.answers.only("answers") + rows.only("left")
        facts = {
            "task": "lookup",
            "rows": rows.counts["left"],
            "groups": None,
            "key": key,
            "reference_key": reference_key,
        }
        run.summarise(outcome, options, output, **facts)
        return run.frame(delivered, last, output, needs=[delivered])


def _copied(reference: DataFrame, copy: Sequence[str] | Mapping[str, str] | None) -> list[str]:
    return list(dict.fromkeys(reference.columns if copy is None else [copy] if isinstance(copy, str) else copy))


def _layout(intake: Intake, on: Sequence[str], key: str | None, options: Options, side: int) -> Layout:
    return Layout(
        intake.texts_to_match(on),
        ordering=((intake.sortable(key), "ascending"),) if key else (),
        typical=False,
        key=key and intake.text(key),
        pinned=options.decisions.keys(side),
    )
