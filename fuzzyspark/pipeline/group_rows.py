"""Lay a grouping's answers out beside the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, matrix_of
from fuzzyspark.channels import ANSWERS, COLUMN_SCORES, FETCHED, LEFT
from fuzzyspark.engine.flow import Parts
from fuzzyspark.engine.rows import ROW, in_order, output_table
from fuzzyspark.pipeline.join_back import answers_for

CHUNK_ROWS = 20_000


@dataclass(frozen=True)
class GroupRows:
    """The last stage. Its columns are in the order in which `fs.group` names them."""

    own: Sequence[str]
    cleaned: Sequence[str]
    key: str | None
    wanted: Sequence[bool]

    @property
    def fetched(self) -> list[str]:
        """What a row needs of its canonical row."""
        return list(dict.fromkeys([*self.cleaned, *([self.key] if self.key else [])]))

    def __call__(self, parts: Parts) -> Iterator[pa.Table]:
        if LEFT.rows not in parts:
            return
        rows, others = in_order(parts[LEFT.rows]), parts[FETCHED]
        answers = in_order(answers_for(rows, parts[ANSWERS]))
        other = find(answers["other"].to_numpy(), others[ROW].to_numpy())
        canonical = other < 0
        values = pa.concat_tables([rows.select(self.fetched), others.select(self.fetched)]).combine_chunks()
        source = np.where(canonical, np.arange(len(rows)), len(rows) + other)
        for start in range(0, len(rows), CHUNK_ROWS):
            part = slice(start, start + CHUNK_ROWS)
            own, answer, clean = rows[part], answers[part], values.take(source[part])
            keys = [own[self.key], clean[self.key]] if self.key else [answer["key_in"], answer["key_out"]]
            scores = answer["similarity"].to_numpy(), *matrix_of(answer[COLUMN_SCORES]).T
            score, *by_column = (values.astype(np.float64).round(6) for values in scores)
            columns = [*own.select(self.own).columns, *keys, score, *(clean[name] for name in self.cleaned), *by_column]
            yield output_table([*columns, canonical[part]], self.wanted, own[ROW])
