r"""A key of several columns becomes one column of text, such as `crm|17`, before any other step sees the rows.

A `|` or `\` inside a part gets a `\` before it, so different keys never read alike. A null part gives a null key.
"""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from fuzzyspark.engine import engine_for, is_spark_frame
from fuzzyspark.engine.local.libraries import library_of
from fuzzyspark.engine.values import TEXT, as_text, is_text, plain_type
from fuzzyspark.errors import ConfigError
from fuzzyspark.settings import Frame, Key, key_column

# The types whose text is the same on both engines, and in any time zone.
_PLAIN_TYPES = (is_text, types.is_integer, types.is_decimal, types.is_date, types.is_boolean, types.is_null)


def with_key(frame: Frame, key: Key, role: str, name: str | None = None) -> Frame:
    """The frame with the column `key_column(key)`, or under another `name`. A key of one column is there already."""
    name = name or key_column(key)
    if name is None or isinstance(key, str | None) or len(key) == 1:
        return frame
    intake = engine_for(frame, role=role).intake(frame, role, key)
    for part in map(intake.field, key):
        if not any(is_plain(plain_type(part.type)) for is_plain in _PLAIN_TYPES):
            raise ConfigError(f"the key column {part.name!r} of the {role} is of type {part.type}; cast it to text")
    return _on_spark(frame, key, name) if is_spark_frame(frame) else _in_process(frame, key, name, role)


def key_value(parts: Sequence[str]) -> str:
    """What a decision calls the row whose key has these parts."""
    return parts[0] if len(parts) == 1 else _joined([pa.array([part], TEXT) for part in parts])[0].as_py()


def _joined(texts: Sequence[pa.Array]) -> pa.Array:
    escaped = [pc.replace_substring(pc.replace_substring(text, "\\", "\\\\"), "|", "\\|") for text in texts]
    return pc.binary_join_element_wise(*escaped, pa.scalar("|", TEXT))


def _in_process(frame: Frame, parts: Sequence[str], name: str, role: str) -> Frame:
    library = library_of(frame, role)
    columns = dict(library.columns(frame))
    texts = [as_text(library.to_arrow(columns[part])) for part in parts]
    keys = pa.chunked_array([_joined(texts)])
    return library.with_column(frame, name, library.beside(columns[parts[0]], keys))


def _on_spark(frame: Frame, parts: Sequence[str], name: str) -> Frame:
    from fuzzyspark.engine.spark.frames import quote

    slash = "chr(92)"  # how a literal one is written depends on the session
    texts = [f"replace(cast({quote(part)} as string), {slash}, {slash} || {slash})" for part in parts]
    keys = " || '|' || ".join(f"replace({text}, '|', {slash} || '|')" for text in texts)
    return frame.drop(name).selectExpr("*", f"{keys} as {quote(name)}")
