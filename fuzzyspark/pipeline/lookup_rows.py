"""Lay a lookup's answers out beside the input rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import chunks, find, matrix_of, offsets_of, ranges, rank_in_run
from fuzzyspark.channels import ANSWERS, COLUMN_SCORES, FETCHED, LEFT
from fuzzyspark.columns import Cutoff
from fuzzyspark.engine.flow import Parts
from fuzzyspark.engine.rows import ROW, in_order, output_table, row_bytes, take_or_null
from fuzzyspark.pipeline.join_back import answers_for

CHUNK_ROWS, ROW_BYTES = 20_000, 2_000


@dataclass(frozen=True)
class LookupRows:
    """The last stage. Its columns are in the order in which `fs.lookup` names them."""

    own: Sequence[str]
    copied: Sequence[str]
    solid: Cutoff
    wanted: Sequence[bool]

    def __call__(self, parts: Parts) -> Iterator[pa.Table]:
        if LEFT.rows not in parts:
            return
        rows, others = in_order(parts[LEFT.rows]), parts[FETCHED].combine_chunks()
        answers = answers_for(rows, parts[ANSWERS])
        owner = find(answers[ROW].to_numpy(), rows[ROW].to_numpy())
        order = np.argsort(owner << 16 | answers["rank"].to_numpy())
        # No match is taken once a better one has missed the cut-off.
        order = order[answers["rank"].to_numpy()[order] == rank_in_run(owner[order]) + 1]
        answers, owner = answers.take(order).combine_chunks(), owner[order]
        column_scores = matrix_of(answers[COLUMN_SCORES]).T
        other = np.append(find(answers["other"].to_numpy(), others[ROW].to_numpy()), -1)
        scores = [answers["similarity"].to_numpy(), answers["confidence"].to_numpy()]
        scores = [np.append(values.astype(np.float64).round(6), 0) for values in (*scores, *column_scores)]
        counts = np.bincount(owner, minlength=len(rows))
        starts, sizes = np.where(counts > 0, offsets_of(counts)[:-1], -1), np.maximum(counts, 1)
        # A large reference row may be copied to thousands of input rows.
        copied_bytes = np.bincount(owner, row_bytes(others)[other[:-1]], len(rows)).astype(np.int64)
        for part in chunks(sizes + copied_bytes // ROW_BYTES, CHUNK_ROWS):
            row, answer = ranges(starts[part], sizes[part])
            similarity, confidence, *by_column = (values[answer] for values in scores)
            solid = (similarity >= self.solid.similarity) & (confidence >= self.solid.confidence)
            kind = pa.array(["likely", "solid", "none"]).take(np.where(answer < 0, 2, solid))
            rank = take_or_null(answers.select(["rank"]), answer)["rank"]
            own, copied = rows.select(self.own)[part].take(row), take_or_null(others, other[answer])
            columns = [
                *own.columns,
                *(copied[name] for name in self.copied),
                similarity,
                confidence,
                *by_column,
                rank,
                kind,
            ]
            yield output_table(columns, self.wanted, rows[ROW][part].take(row))
