"""Seeded tables, and the public calls on them. Rows are tuples of strings, keyed by their position."""

import random
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

import fuzzyspark as fs
from fuzzyspark.api.results import replaying
from fuzzyspark.columns import parse_on
from fuzzyspark.text.records import make_records

SYLLABLES = [a + b + c for a in "bdfghklmnprstvz" for b in "aeiou" for c in ("", "n", "r", "l")]


def word(rng):
    return "".join(rng.choices(SYLLABLES, k=3))


def slip(rng, text):
    at = rng.randrange(1, len(text))
    return text[:at] + rng.choice(["", "a", "t" + text[at]]) + text[at + 1 :]


def people(seed, count):
    """Rows of (name, street, city), with shared surnames, streets and cities."""
    rng = random.Random(seed)
    first, last, streets, cities = ([word(rng) for _ in range(count // share + 2)] for share in (3, 2, 3, 20))
    pick = rng.choice
    return [
        (f"{pick(first)} {pick(last)}", f"{rng.randrange(1, 300)} {pick(streets)} Road", pick(cities))
        for _ in range(count)
    ]


def dirty(seed, rows, count):
    """Some of the rows as someone else might have typed them."""
    rng = random.Random(seed)
    changes = [str, str, str, str.upper, partial(slip, rng), partial(slip, rng), partial(slip, rng), lambda _: None]
    return [tuple(rng.choice(changes)(value) for value in rng.choice(rows)) for _ in range(count)]


@dataclass
class Local:
    result: pd.DataFrame  # as the call returned it
    rows: pd.DataFrame  # its ids and scores, under short names and by id

    @property
    def summary(self):
        return fs.summary(self.result)

    @property
    def outcome(self):
        with replaying(self.result) as replay:
            return replay.outcome

    @property
    def matches(self):
        """For each input row of a lookup, its reference rows in order of rank."""
        return [list(map(int, ids.dropna())) for _, ids in self.rows.groupby("id")["ref"]]

    @property
    def groups(self):
        return sorted(map(list, self.rows.groupby("canonical")["id"].agg(list)))

    def all_pairs(self, left, right):
        """Brute force: the similarity of every pair, or -1 where its columns' constraints forbid it."""
        search = self.outcome.trace.resolver.search
        records = make_records(columns_of([*left, *right], len(search.spec.on)), search.spec)
        ours, theirs = np.divmod(np.arange(len(left) * len(right)), len(right))
        theirs += len(left)
        compared = search.scorer(records["text"]).compare(ours, theirs)
        exact_key, blank = records["exact_key"], records["blank"]
        allowed = compared.allowed & (exact_key[ours] == exact_key[theirs]) & ~blank[ours] & ~blank[theirs]
        return np.where(allowed, compared.similarity, -1).reshape(len(left), len(right))


def columns_of(rows, width):
    rows = [row if isinstance(row, tuple) else (row,) for row in rows]
    return [pa.array([row[index] for row in rows], pa.string()) for index in range(width)]


def frame_of(rows, names, shuffle=0, **more):
    columns = dict(zip(names, columns_of(rows, len(names)), strict=True))
    frame = pa.table({"id": np.arange(len(rows)), **columns, **more}).to_pandas()
    return frame.sample(frac=1, random_state=shuffle) if shuffle else frame


def _columns(rows, on):
    width = len(rows[0]) if rows and isinstance(rows[0], tuple) else 1
    return parse_on(on or ["name", "street", "city"][:width])


def _local(result, names):
    fuzzy = {name: name.removeprefix("_Similarity_") for name in result if name.startswith("_Similarity_")}
    rows = result[["id", *names, *fuzzy]].rename(columns=names | fuzzy)
    rows = rows.astype({name: float for name in ("ref", "rank") if name in rows})
    return Local(result, rows.sort_values([name for name in ("id", "rank") if name in rows], ignore_index=True))


def lookup(source, reference, *, on=None, threshold=0.8, shuffle=0, **settings):
    on = _columns(source or reference, on)
    source = frame_of(source, [column.column for column in on], shuffle)
    reference = frame_of(reference, [column.reference_column for column in on], shuffle)
    result = fs.lookup(source, reference, on, threshold=threshold, key="id", reference_key="id", **settings)
    names = {"Ref_id": "ref", "_Similarity": "similarity", "_Confidence": "confidence"}
    return _local(result, names | {"_Rank": "rank", "_Match": "match"})


def group(rows, *, on=None, threshold=0.8, shuffle=0, sources=None, typical=True, **settings):
    on = _columns(rows, on)
    frame = frame_of(rows, [column.column for column in on], shuffle, **({"source": sources} if sources else {}))
    settings |= {"one_per": sources and "source", "canonical": "typical" if typical else ["id"]}
    result = fs.group(frame, on, threshold=threshold, key="id", **settings)
    return _local(result, {"_key_out": "canonical", "_score": "score", "_canonical": "is_canonical"})
