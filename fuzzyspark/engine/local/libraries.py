"""pandas, Polars and Arrow tables, as columns on their way to Arrow and back."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.engine import type_name
from fuzzyspark.engine.values import as_type
from fuzzyspark.errors import ConfigError
from fuzzyspark.settings import Frame

Series = Any  # one column, as its library holds it


class Library(ABC):
    module: str
    frame_class: str
    series_classes: tuple[str, ...] = ("Series",)

    def owns(self, value: object, *classes: str) -> bool:
        """Without importing a library that the caller has not."""
        module = sys.modules.get(self.module)
        return module is not None and isinstance(value, tuple(getattr(module, name) for name in classes))

    @abstractmethod
    def columns(self, frame: Frame) -> list[tuple[str, Series]]: ...

    @abstractmethod
    def to_arrow(self, series: Series) -> pa.ChunkedArray: ...

    @abstractmethod
    def from_arrow(self, values: pa.ChunkedArray, like: Series | None = None) -> Series:
        """In the type of the column that the values came from, if any."""

    @abstractmethod
    def take(self, series: Series, positions: pa.ChunkedArray) -> Series:
        """A null position gives a null."""

    @abstractmethod
    def frame(self, names: Sequence[str], columns: Sequence[Series]) -> Frame: ...

    def with_column(self, frame: Frame, name: str, series: Series) -> Frame:
        """A new frame with the column, in place of any of that name."""
        names, columns = zip(*(each for each in self.columns(frame) if each[0] != name), (name, series), strict=True)
        return self.frame(names, columns)

    def with_labels(self, result: Frame, source: Frame, positions: pa.ChunkedArray) -> Frame:
        """Give a result that starts with the columns of `source` the labels that its rows and columns had there."""
        return result

    def beside(self, series: Series, values: pa.ChunkedArray) -> Series:
        """A new column with a value for each of those in `series`."""
        return self.from_arrow(values)


class Arrow(Library):
    module, frame_class, series_classes = "pyarrow", "Table", ("Array", "ChunkedArray")

    def columns(self, frame: pa.Table) -> list[tuple[str, Series]]:
        return list(zip(frame.column_names, frame.columns, strict=True))

    def to_arrow(self, series: Series) -> pa.ChunkedArray:
        return series if isinstance(series, pa.ChunkedArray) else pa.chunked_array([series])

    def from_arrow(self, values: pa.ChunkedArray, like: Series | None = None) -> Series:
        return values if like is None else as_type(values, like.type)

    def take(self, series: Series, positions: pa.ChunkedArray) -> Series:
        return series.take(positions)

    def frame(self, names: Sequence[str], columns: Sequence[Series]) -> Frame:
        return pa.table(list(columns), names=list(names))


class Pandas(Library):
    module, frame_class = "pandas", "DataFrame"

    def columns(self, frame: Frame) -> list[tuple[str, Series]]:
        return [(str(label), series) for label, series in frame.items()]

    def to_arrow(self, series: Series) -> pa.ChunkedArray:
        try:
            values = pa.array(series, from_pandas=True)
        except (pa.ArrowException, TypeError, ValueError, OverflowError):
            values = None
        if values is None or isinstance(values.type, pa.BaseExtensionType):
            # Such as a spreadsheet's column of numbers and words, or periods.
            texts = [str(value).encode(errors="replace") for value in series]
            values = pa.array(texts, pa.large_string(), mask=series.isna().to_numpy(bool))
        return Arrow().to_arrow(values)

    def from_arrow(self, values: pa.ChunkedArray, like: Series | None = None) -> Series:
        import pandas as pd

        if like is not None and isinstance(like.dtype, pd.PeriodDtype | pd.IntervalDtype):
            like = None  # `to_arrow` made text of them
        if hasattr(getattr(like, "dtype", None), "__from_arrow__"):
            return pd.Series(like.dtype.__from_arrow__(values))  # type: ignore[union-attr]
        # NumPy's integers cannot be null, and floats would lose the last digits of an id.
        nullable = values.null_count and (pa.types.is_integer(values.type) or pa.types.is_boolean(values.type))
        series = values.to_pandas(types_mapper=(lambda kind: _nullable(kind.to_pandas_dtype())) if nullable else None)
        if like is not None and isinstance(like.dtype, pd.CategoricalDtype):
            return series.astype(like.dtype if series.dropna().isin(like.dtype.categories).all() else "category")
        return series.astype(object) if like is not None and like.dtype == object else series

    def take(self, series: Series, positions: pa.ChunkedArray) -> Series:
        import pandas as pd

        if positions.null_count and isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub":
            series = series.astype(_nullable(series.dtype))
        if series.dtype == object:
            return pd.Series(
                np.append(series.to_numpy(), np.array([None]))[positions.fill_null(-1).to_numpy()], dtype=object
            )
        return pd.Series(series.array.take(positions.fill_null(-1).to_numpy(), allow_fill=True))

    def frame(self, names: Sequence[str], columns: Sequence[Series]) -> Frame:
        import pandas as pd

        return pd.DataFrame(dict(enumerate(columns)), copy=False).set_axis(list(names), axis="columns")

    def with_column(self, frame: Frame, name: str, series: Series) -> Frame:
        return frame.drop(columns=name, errors="ignore").assign(**{name: series})

    def with_labels(self, result: Frame, source: Frame, positions: pa.ChunkedArray) -> Frame:
        result.index = source.index.take(positions.to_numpy())
        result.columns = [*source.columns, *result.columns[source.shape[1] :]]
        return result

    def beside(self, series: Series, values: pa.ChunkedArray) -> Series:
        return self.from_arrow(values).set_axis(series.index)


class Polars(Library):
    module, frame_class = "polars", "DataFrame"

    def columns(self, frame: Frame) -> list[tuple[str, Series]]:
        return [(series.name, series) for series in frame.get_columns()]

    def to_arrow(self, series: Series) -> pa.ChunkedArray:
        import polars as pl

        if series.dtype == pl.Object:
            series = pl.Series([None if value is None else str(value) for value in series], dtype=pl.String)
        return Arrow().to_arrow(series.to_arrow())

    def from_arrow(self, values: pa.ChunkedArray, like: Series | None = None) -> Series:
        import polars as pl

        series = pl.Series(values)
        return series if like is None or like.dtype == pl.Object else series.cast(like.dtype)

    def take(self, series: Series, positions: pa.ChunkedArray) -> Series:
        return series.gather(self.from_arrow(positions))

    def frame(self, names: Sequence[str], columns: Sequence[Series]) -> Frame:
        import polars as pl

        return pl.DataFrame([series.alias(name) for name, series in zip(names, columns, strict=True)])


ARROW = Arrow()
LIBRARIES = (ARROW, Pandas(), Polars())


def library_of(frame: Frame, role: str) -> Library:
    for library in LIBRARIES:
        if library.owns(frame, library.frame_class):
            return library
    raise ConfigError(
        f"the {role} is a {type_name(frame)}; pass a pandas, Polars or Spark DataFrame, or an Arrow table"
    )


def _nullable(dtype: Any) -> Any:
    """pandas' counterpart of a NumPy integer or boolean type."""
    import pandas as pd

    return pd.array(np.zeros(0, dtype)).dtype
