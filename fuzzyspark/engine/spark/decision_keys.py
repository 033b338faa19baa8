"""The `left` and `right` of a table of decisions or labels, as the keys that they name."""

from pyspark.sql import Column
from pyspark.sql import functions as F


def decision_key(cell: Column) -> Column:
    """The review page writes '007 and '=x so that a spreadsheet leaves them alone. 't Hooft keeps its apostrophe."""
    return F.regexp_replace(cell.cast("string"), r"^'(?!\p{L})", "")
