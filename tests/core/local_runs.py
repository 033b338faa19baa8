"""Lookups and groupings through the real stages, without Spark. Rows are tuples of strings, keyed by their position."""

import random
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

import fuzzyspark as fs
from fuzzyspark.api.arguments import checked_spec, checked_threshold
from fuzzyspark.arrays import hash_strings
from fuzzyspark.comparators.similarity import Scorer
from fuzzyspark.engine.flow import Parcel, by_shard
from fuzzyspark.engine.local_flow import LocalFlow
from fuzzyspark.engine.rows import blocks, lend_rows
from fuzzyspark.pipeline.group import run_grouping
from fuzzyspark.pipeline.group_rows import GroupRows
from fuzzyspark.pipeline.lookup import run_lookup
from fuzzyspark.pipeline.lookup_rows import LookupRows
from fuzzyspark.pipeline.records import Layout
from fuzzyspark.pipeline.steps import Options
from fuzzyspark.resolve.decisions import Decisions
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
    rows: pd.DataFrame
    outcome: object
    packed: LocalFlow
    layouts: dict
    options: Options

    @property
    def matches(self):
        """For each input row of a lookup, its reference rows in order of rank."""
        return [list(map(int, ids.dropna())) for _, ids in self.rows.groupby("id")["ref"]]

    @property
    def groups(self):
        return sorted(map(list, self.rows.groupby("canonical")["id"].agg(list)))

    def all_pairs(self, left, right):
        """Brute force: the similarity of every pair, or -1 where its columns' constraints forbid it."""
        spec = self.options.spec
        records = make_records(columns_of([*left, *right], len(spec.on)), spec)
        ours, theirs = np.divmod(np.arange(len(left) * len(right)), len(right))
        theirs += len(left)
        compared = Scorer(records["text"], spec.fuzzy, self.outcome.statistics).compare(ours, theirs)
        exact_key, blank = records["exact_key"], records["blank"]
        allowed = compared.allowed & (exact_key[ours] == exact_key[theirs]) & ~blank[ours] & ~blank[theirs]
        return np.where(allowed, compared.similarity, -1).reshape(len(left), len(right))


def columns_of(rows, width):
    rows = [row if isinstance(row, tuple) else (row,) for row in rows]
    return [pa.array([row[index] for row in rows], pa.string()) for index in range(width)]


def _packed(name, rows, width, shuffle, sources=None):
    ids = np.arange(len(rows))
    table = {f"c{index}": column for index, column in enumerate(columns_of(rows, width))}
    table |= {"user_id": ids, "key": pa.array(ids).cast(pa.string())}
    table |= {"source": pa.array(sources or [None] * len(rows), pa.string())}
    table = pa.table(table | {"content": hash_strings(table["key"]).view(np.int64)})
    partition = ids * 0
    if shuffle:
        rng = np.random.default_rng(shuffle)
        table, partition = table.take(rng.permutation(ids)), np.sort(rng.integers(0, 7, len(ids)))
    table = table.append_column("row", pa.array(partition << 33 | ids))
    return list(blocks(name, table)) or [Parcel(0, name, table)]


def _options(rows, one_table, on=None, threshold=0.8, delimiters=None, synonyms=None, decisions=(), **settings):
    width = len(rows[0]) if rows and isinstance(rows[0], tuple) else 1
    spec = checked_spec(on or ["name", "street", "city"][:width], delimiters, synonyms)
    texts = [(str(left), str(right), verdict) for left, right, verdict in decisions]
    parsed = Decisions.parse(texts, one_table, settings.get("one_to_one", False))
    return Options(spec, checked_threshold(threshold), decisions=parsed, **settings)


def _layout(options, sides, **settings):
    texts = tuple(f"c{index}" for index in range(len(options.spec.on)))
    return Layout(texts, (("user_id", "ascending"),), key="key", pinned=options.decisions.keys(*sides), **settings)


def _laid_out(packed, outcome, lender, lent, last, names):
    others = (outcome.answers.only("asks") + packed.only(lender)).then(partial(lend_rows, lender, lent, packed.shards))
    delivered = others + outcome.answers.only("answers") + packed.only("left")
    tables = [table for _, parts in by_shard(delivered.parcels(), packed.shards) for table in last(parts)]
    rows = pa.concat_tables(tables).rename_columns(names).to_pandas() if tables else pd.DataFrame(columns=names)
    return rows.sort_values([name for name in ("id", "rank") if name in names], ignore_index=True)


def lookup(source, reference, *, shards=1, shuffle=0, **settings):
    options = _options(source or reference, False, **settings)
    width, fuzzy = len(options.spec.on), [column.column for column in options.spec.fuzzy]
    packed = LocalFlow(_packed("left", source, width, shuffle) + _packed("right", reference, width, shuffle), shards)
    layouts = {name: _layout(options, [side], typical=False) for side, name in enumerate(("left", "right"))}
    outcome = run_lookup(packed, layouts, options)
    names = ["id", "ref", "similarity", "confidence", *fuzzy, "rank", "match"]
    last = LookupRows(["user_id"], ["user_id"], len(fuzzy), fs.Cutoff(confidence=0.9), [True] * len(names))
    return Local(_laid_out(packed, outcome, "right", ["user_id"], last, names), outcome, packed, layouts, options)


def group(rows, *, shards=1, shuffle=0, sources=None, typical=True, **settings):
    options = _options(rows, True, **settings)
    fuzzy = [column.column for column in options.spec.fuzzy]
    packed = LocalFlow(_packed("left", rows, len(options.spec.on), shuffle, sources), shards)
    layout = _layout(options, [0, 1], typical=typical, source=sources and "source", apart=bool(sources))
    outcome = run_grouping(packed, layout, options)
    names = ["id", "canonical", "score", *fuzzy, "is_canonical"]
    last = GroupRows([], [], "user_id", len(fuzzy), [True] * len(names))
    return Local(_laid_out(packed, outcome, "left", last.lent, last, names), outcome, packed, {"left": layout}, options)
