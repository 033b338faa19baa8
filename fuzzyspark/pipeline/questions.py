"""The pairs of rows that a finished run would learn most from."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find
from fuzzyspark.channels import LEFT, Side
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts
from fuzzyspark.engine.rows import ROW
from fuzzyspark.model.fit import fit, untrained
from fuzzyspark.model.questions import most_telling
from fuzzyspark.model.sample import Sample
from fuzzyspark.model.weights import sigmoid
from fuzzyspark.pipeline.fitting import NO_IDS
from fuzzyspark.pipeline.outcome import Trace
from fuzzyspark.pipeline.samples import first_pairs
from fuzzyspark.resolve.decisions import is_listed


def questions(trace: Trace, count: int) -> pa.Table:
    """At most `count` pairs: their rows' numbers as `left` and `right`, and the model's `probability` of a match."""
    resolver, search = trace.resolver, trace.resolver.search
    batch, drawn = first_pairs(trace.records, trace.candidates, search, NO_IDS)
    model = resolver.model if resolver.threshold is None and resolver.model else fit(*untrained(batch, drawn, search))
    sample = Sample(model.features(batch, search), batch.left, batch.right, batch.right_text, drawn)
    standing, decided = sample.standing(model), np.concatenate([resolver.rules.same, resolver.rules.different])
    settled = is_listed(batch.left, batch.right, decided) if search.self_join else find(batch.left, decided[:, 0]) >= 0
    pairs = most_telling(sample, standing, model.lesson, count, batch.comparison.allowed & ~settled)
    left, right = (
        _rows_of(trace.records, LEFT, batch.left[pairs]),
        _rows_of(trace.records, search.right, batch.right[pairs]),
    )
    return pa.table({"left": left, "right": right, "probability": sigmoid(standing.every[pairs])})


def picked(flow: Flow, channel: Channel, column: str, values: np.ndarray) -> pa.Table:
    """In the driver and in their order, the rows on a channel that hold these `values`."""
    found = flow.only(channel).then(partial(_pick, channel, column, values)).table(channel)
    return found.take(find(values, found[column].to_numpy()))


def _rows_of(records: Flow, side: Side, ids: np.ndarray) -> pa.ChunkedArray:
    return picked(records, side.records, "id", ids)[ROW]


def _pick(channel: Channel, column: str, values: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield channel.at(shard, parts[channel].filter(find(parts[channel][column].to_numpy(), values) >= 0))
