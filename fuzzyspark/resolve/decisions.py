"""People's decisions that two rows are the same or different, as rules between records."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, mix, salted
from fuzzyspark.channels import LEFT, REQUIRED, Side
from fuzzyspark.engine.flow import Flow, Parcel
from fuzzyspark.errors import DataError

MAX_DECISIONS = 1_000_000
Pair = tuple[str, str]


def _no_pairs() -> np.ndarray:
    return np.zeros((0, 2), np.int64)


@dataclass(frozen=True)
class Rules:
    """Rows of (left id, right id)."""

    same: np.ndarray = field(default_factory=_no_pairs)
    different: np.ndarray = field(default_factory=_no_pairs)

    def required(self, shards: int) -> Iterator[Parcel]:
        """The pairs that are candidates whatever the index says."""
        return REQUIRED.by_id(pa.table({"left": self.same[:, 0], "right": self.same[:, 1]}), "left", shards)


def as_pairs(table: pa.Table) -> np.ndarray:
    return np.stack([table["left"].to_numpy(), table["right"].to_numpy()], axis=1)


def is_listed(left: np.ndarray, right: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    if not len(pairs):
        return np.zeros(len(left), bool)
    return find(salted(mix(left), right), salted(mix(pairs[:, 0]), pairs[:, 1])) >= 0


@dataclass(frozen=True)
class Decisions:
    """Pairs of keys, as text."""

    same: tuple[Pair, ...] = ()
    different: tuple[Pair, ...] = ()

    @staticmethod
    def parse(rows: Iterable[Sequence[str | None]], one_table: bool, one_to_one: bool = False) -> "Decisions":
        """From rows of (left, right, decision). In `one_table`, "same" holds through chains."""
        found: dict[str, set[Pair]] = {"same": set(), "different": set()}
        for left, right, decision in rows:
            verdict = (decision or "").strip().lower()
            if verdict not in found or left is None or right is None:
                raise DataError(
                    f"the decision ({left!r}, {right!r}, {decision!r}) needs two keys and 'same' or 'different'"
                )
            found[verdict].add((left, right))
        decisions = Decisions(*(tuple(sorted(pairs)) for pairs in found.values()))
        decisions._check(one_table)
        if one_to_one:
            decisions._check_one_to_one()
        return decisions

    def __bool__(self) -> bool:
        return bool(self.same or self.different)

    @property
    def most_refused(self) -> int:
        """The most rows that one left row is said to differ from."""
        return max(Counter(left for left, _ in self.different).values(), default=0)

    def listed(self) -> tuple[tuple[str, str, str], ...]:
        """As rows of (left, right, decision)."""
        return (*((*pair, "same") for pair in self.same), *((*pair, "different") for pair in self.different))

    def keys(self, *sides: int) -> tuple[str, ...]:
        return tuple(sorted({pair[side] for pair in self.same + self.different for side in sides}))

    def rules(self, records: Flow, right: Side) -> Rules:
        """Decisions about rows that are no longer there do not apply."""
        if not self:
            return Rules()
        pins = records.collect(LEFT.pins, right.pins)
        ids = []
        for side, sides in ((LEFT, (0,)), (right, (1,))):
            keys, table = self.keys(*((0, 1) if right == LEFT else sides)), pins[side.pins]
            ids.append(dict(zip((keys[pin] for pin in table["pin"].to_pylist()), table["id"].to_pylist(), strict=True)))

        def known(pairs: tuple[Pair, ...]) -> np.ndarray:
            found = np.array(
                [(ids[0][a], ids[1][b]) for a, b in pairs if a in ids[0] and b in ids[1]], np.int64
            ).reshape(-1, 2)
            return np.sort(found[found[:, 0] != found[:, 1]], axis=1) if right == LEFT else found

        if absent := [(a, b) for a, b in self.same + self.different if a not in ids[0] or b not in ids[1]]:
            logging.getLogger("fuzzyspark").warning(
                "%s of %s decisions name rows that are not there, and do not apply; check the key columns",
                len(absent),
                len(self.same + self.different),
            )
        return Rules(known(self.same), known(self.different))

    def _check_one_to_one(self) -> None:
        for side in (0, 1):
            seen: dict[str, Pair] = {}
            for pair in self.same:
                if (other := seen.setdefault(pair[side], pair)) != pair:
                    raise DataError(
                        f"decisions call both {other} and {pair} the same, but one_to_one lets {pair[side]!r} match "
                        "only once; remove one of the two"
                    )

    def _check(self, one_table: bool) -> None:
        if not one_table:
            for left, right in sorted(set(self.same) & set(self.different))[:1]:
                raise DataError(f"decisions call {left!r} and {right!r} both same and different; remove one of the two")
            return
        neighbours = defaultdict(list)
        for left, right in self.same:
            neighbours[left].append(right)
            neighbours[right].append(left)
        parent: dict[str, str] = {}
        root: dict[str, str] = {}
        for start in neighbours:
            queue = [] if start in root else [start]
            root.setdefault(start, start)
            for key in queue:
                for other in neighbours[key]:
                    if other not in root:
                        root[other], parent[other] = start, key
                        queue.append(other)
        for left, right in self.different:
            if root.get(left, left) == root.get(right, right):
                up, down = _path_to_root(left, parent), _path_to_root(right, parent)
                while len(up) > 1 and len(down) > 1 and up[-2] == down[-2]:
                    del up[-1], down[-1]
                chain = " = ".join(map(repr, up + down[-2::-1]))
                raise DataError(
                    f"decisions call {left!r} and {right!r} different, but also say {chain}; remove one of these"
                )


def _path_to_root(key: str, parent: dict[str, str]) -> list[str]:
    path = [key]
    while path[-1] in parent:
        path.append(parent[path[-1]])
    return path
