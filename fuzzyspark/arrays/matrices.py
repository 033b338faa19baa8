"""Matrices with a few long columns, and the Arrow columns in which they travel."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa


def row_sums(table: np.ndarray) -> np.ndarray:
    """Much faster than `sum(axis=1)` for short rows."""
    total = np.zeros(len(table))
    for column in table.T:
        total += column
    return total


def table_of(columns: Mapping[str, np.ndarray | pa.Array | pa.ChunkedArray]) -> pa.Table:
    """A matrix becomes one column of structs."""
    return pa.table(
        {name: _struct_of(each) if getattr(each, "ndim", 1) == 2 else each for name, each in columns.items()}
    )


def matrix_of(structs: pa.ChunkedArray) -> np.ndarray:
    matrix = np.empty((len(structs), structs.type.num_fields), np.float32)
    for index, field in enumerate(structs.flatten()):
        matrix[:, index] = field.to_numpy()
    return matrix


def _struct_of(matrix: np.ndarray) -> pa.Array:
    fields = [pa.array(np.ascontiguousarray(column, np.float32)) for column in matrix.T]
    kind = pa.struct([(str(index), pa.float32()) for index in range(len(fields))])
    return pa.Array.from_buffers(kind, len(matrix), [None], children=fields)
