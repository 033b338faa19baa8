"""Labelled tables, and the same data in other shapes: the other task, fewer rows, columns or matches, or more dirt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks import labelled


@dataclass(frozen=True)
class Labelled:
    """Both tables have an `entity` column, which is equal in the rows that match."""

    columns: list[str]
    rows: pd.DataFrame
    reference: pd.DataFrame | None = None

    @property
    def task(self) -> str:
        return "group" if self.reference is None else "lookup"

    @staticmethod
    def read(folder: Path) -> "Labelled":
        columns, (rows, *others) = labelled.about(folder)["columns"], map(pd.read_parquet, labelled.tables(folder))
        if not others:
            return Labelled(columns, rows.assign(entity=pd.factorize(rows["entity"])[0]))
        reference, truth = others[0].assign(entity=np.arange(len(others[0]))), pd.read_parquet(folder / "truth.parquet")
        # Reference rows that are right for the same input are one entity.
        truth["entity"] = truth["reference_id"].map(reference.set_index("id")["entity"])
        truth["entity"] = truth.groupby("input_id")["entity"].transform("min")
        entities = []
        for table, key, alone in ((rows, "input_id", -1 - rows.index), (reference, "reference_id", reference.index)):
            known = table["id"].map(truth.groupby(key)["entity"].min())
            entities.append(table.assign(entity=np.where(known.isna(), alone, known).astype(np.int64)))
        return Labelled(columns, *entities)

    def as_group(self) -> "Labelled":
        return Labelled(self.columns, pd.concat([self.reference, self.rows], ignore_index=True))

    def as_lookup(self, rng: Generator, present: float, repeated: float = 0) -> "Labelled":
        """The reference has the first row of some entities, and a share of their other rows. The rest are inputs."""
        first = ~self.rows["entity"].duplicated().to_numpy()
        listed = first & (rng.random(len(first)) < present)
        listed[0] = True
        known = self.rows["entity"].isin(self.rows["entity"][listed]).to_numpy()
        listed |= known & (rng.random(len(first)) < repeated)
        return Labelled(self.columns, self.rows[~listed], self.rows[listed])

    def at_most(self, rng: Generator, count: int) -> "Labelled":
        """Fewer input rows. A grouping keeps whole entities, and those that sort close together, as near misses do."""
        if self.reference is not None:
            return replace(self, rows=self.rows.iloc[rng.permutation(len(self.rows))[:count]])
        ordered = self.rows.sort_values(str(rng.choice(self.columns)), kind="stable")["entity"].unique()
        stretch = np.arange(len(ordered)) // 6
        ordered = ordered[np.argsort(rng.permutation(stretch[-1] + 1)[stretch], kind="stable")]
        sizes = self.rows["entity"].value_counts()[ordered].to_numpy()
        return replace(self, rows=self.rows[self.rows["entity"].isin(ordered[np.cumsum(sizes) - sizes < count])])

    def thinned(self, rng: Generator, kept: float) -> "Labelled":
        """With only this share of the entities still matching anything."""
        entities = self.rows["entity"].unique()
        gone = entities[rng.random(len(entities)) >= kept]
        if self.reference is None:
            return replace(self, rows=self.rows[~(self.rows["entity"].isin(gone) & self.rows["entity"].duplicated())])
        return replace(self, reference=self.reference[~self.reference["entity"].isin(gone)])

    def narrowed(self, rng: Generator) -> "Labelled":
        """The first column, which as a rule is the name, and half of the rest."""
        kept = rng.permutation(np.arange(1, len(self.columns)))[
            : (len(self.columns) - 1 + (len(self.columns) > 4)) // 2
        ]
        return replace(self, columns=[self.columns[index] for index in (0, *sorted(kept))])

    def with_loose_columns(self, rng: Generator) -> "Labelled":
        """A grouping with more columns, on which the rows of one entity agree only some of the time."""
        entity, loose = pd.factorize(self.rows["entity"])[0], {}
        words = self.rows[self.columns].stack().astype(str).str.findall(r"[^\W\d]{4,}").explode().dropna().to_numpy()
        for at in range(rng.integers(1, 4)):
            count = int(10 ** rng.uniform(0.7, 3.3))
            values = (
                rng.choice(words, count) if len(words) and rng.random() < 0.4 else rng.integers(1, 3 * count, count)
            )
            own, other = rng.choice(values, len(entity))[entity], rng.choice(values, len(entity))
            loose[f"loose {at}"] = np.where(rng.random(len(entity)) < rng.uniform(0.3, 1), own, other).astype(str)
        return replace(self, columns=[*self.columns, *loose], rows=self.rows.assign(**loose))

    def spoilt(self, rng: Generator) -> "Labelled":
        """A grouping in which many values are blank or mistyped, or have strayed into the first column."""
        rows, first = self.rows.astype(dict.fromkeys(self.columns, "string")), self.columns[0]
        blanks, slips, strays = rng.uniform(0, [0.25, 0.4, 0.2]) * [len(self.columns) > 2, 1, rng.random() < 0.3]
        for column in self.columns:
            blank, slipped, strayed = rng.random((3, len(rows))) < np.array([[blanks], [slips], [strays]])
            rows.loc[slipped, column] = rows.loc[slipped, column].map(lambda v: _mistyped(v, rng), na_action="ignore")
            if column != first:
                rows.loc[strayed, first] = rows[first].str.cat(rows[column], sep=" ", na_rep="")[strayed]
                blank |= strayed
            rows.loc[blank, column] = pd.NA
        return replace(self, rows=rows)

    def abbreviated(self, rng: Generator) -> "Labelled":
        """A grouping in which some rows' first column has its long words cut short."""
        first, chosen = self.columns[0], rng.random(len(self.rows)) < 0.4
        values, share = self.rows[first].astype("string"), rng.uniform(0.4, 1)

        def cut(word: re.Match) -> str:
            return word[0][: rng.integers(3, len(word[0]) - 1)] if rng.random() < share else word[0]

        shorter = values.str.replace(r"[^\W\d]{6,}", cut, regex=True)
        return replace(
            self, rows=self.rows.assign(**{first: values.mask(chosen & (values.str.count(" ") > 0), shorter)})
        )


def _mistyped(value: str, rng: Generator) -> str:
    """With a character lost, or replaced by another of the value's own, once or twice."""
    for _ in range(rng.integers(1, 3) if len(value) > 3 else 0):
        at, other = rng.integers(len(value), size=2)
        value = value[:at] + value[other] * int(rng.random() < 0.7) + value[at + 1 :]
    return value


def roughened(group: Labelled, rng: Generator) -> Iterator[tuple[str, Labelled]]:
    """A grouping with loose columns, with more dirt and with abbreviations. Each may be thinned, or a lookup."""
    changes = {
        "loose columns": Labelled.with_loose_columns,
        "dirtier": Labelled.spoilt,
        "abbreviated": Labelled.abbreviated,
    }
    for shape, change in changes.items():
        data = change(group.thinned(rng, rng.choice([0.15, 1, 1])), rng)
        yield shape, data.as_lookup(rng, rng.uniform(0.3, 0.9)) if rng.random() < 0.35 else data


def shapes(data: Labelled, rng: Generator, rows: int) -> Iterator[tuple[str, Labelled]]:
    """A set as it is, then cut down to about `rows`, and then in other shapes."""
    yield "full size", data
    group = data if data.reference is None else data.as_group()
    whole = data.at_most(rng, rows if data.reference is not None else 3 * rows)
    yield "whole", whole
    if data.reference is None:
        other = whole.as_lookup(rng, 0.7).at_most(rng, rows // 2)
        yield "duplicates in the reference", whole.as_lookup(rng, 0.7, repeated=0.3).at_most(rng, rows // 3)
        yield "few matches", data.thinned(rng, 0.08).at_most(rng, rows)
    else:
        other = group.at_most(rng, rows)
        yield "few matches", data.thinned(rng, 0.25).at_most(rng, rows // 2)
    yield "no matches", data.thinned(rng, 0).at_most(rng, rows // 3 if data.reference is not None else rows // 2)
    yield "other task", other
    if len(data.columns) > 2:
        yield "fewer columns", data.narrowed(rng).at_most(rng, rows // 2 if data.reference is not None else rows)
    small = group.at_most(rng, 150)
    yield "small", small if data.reference is None else small.as_lookup(rng, 0.85)
    yield from roughened(group.at_most(rng, rows), rng)
