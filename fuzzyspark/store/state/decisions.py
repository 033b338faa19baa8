"""The decisions that a state keeps, and obeys in every run until they are withdrawn or reversed."""

from collections.abc import Collection, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.errors import LimitError
from fuzzyspark.progress import log
from fuzzyspark.resolve.decisions import MAX_DECISIONS, Decisions, Pair
from fuzzyspark.store.schema import DECISIONS, schema_of
from fuzzyspark.store.snapshot import Snapshot

Listed = dict[Pair, tuple[str, int]]  # for each pair of keys, in order: the decision, and the run that stored it


def stored_decisions(snapshot: Snapshot | None) -> Listed:
    if snapshot is None or not (run := snapshot.manifest.facts.get("decisions_of")):
        return {}
    table = pa.concat_tables(snapshot.small(DECISIONS))
    rows = table.filter(pc.equal(table["as_of"], run)).to_pylist()
    return {(row["left"], row["right"]): (row["decision"], row["run"]) for row in rows}


def revised(stored: Listed, given: Decisions, withdrawn: Iterable[Pair], run: int) -> Listed:
    """A decision takes the place of an earlier one about the same two rows."""
    taken_back = set(map(_in_order, withdrawn))
    listed = {pair: decided for pair, decided in stored.items() if pair not in taken_back}
    for decision, pairs in (("same", given.same), ("different", given.different)):
        for pair in set(map(_in_order, pairs)) - taken_back:
            if listed.get(pair, ("",))[0] != decision:
                listed[pair] = decision, run
    if unknown := len(taken_back - stored.keys()):
        log.warning("%s of the withdrawn decisions are not in the state", f"{unknown:,}")
    if len(listed) > MAX_DECISIONS:
        raise LimitError(f"the state would hold more than {MAX_DECISIONS:,} decisions; withdraw some")
    return listed


def about(listed: Listed, keys: Collection[str]) -> Listed:
    return {pair: decided for pair, decided in listed.items() if all(key in keys for key in pair)}


def as_decisions(listed: Listed) -> Decisions:
    """Refuses decisions that contradict each other through a chain."""
    return Decisions.parse(((*pair, decision) for pair, (decision, _) in listed.items()), one_table=True)


def as_table(listed: Listed, as_of: int) -> pa.Table:
    rows = [dict(zip(DECISIONS.columns, (*pair, *listed[pair], as_of), strict=True)) for pair in sorted(listed)]
    return pa.Table.from_pylist(rows, schema_of(DECISIONS))


def _in_order(pair: Pair) -> Pair:
    return min(pair), max(pair)
