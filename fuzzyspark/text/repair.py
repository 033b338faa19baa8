"""Undo what happened to a value on its way, and spell it in Latin letters. Both libraries load only when needed."""

import html
import re

import numpy as np
import pyarrow as pa

from fuzzyspark.text.rewriting import holding, matching, one_by_one, replaced

_ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
# The first byte of a UTF-8 sequence and the next one, as Windows-1252 or 1251 shows them.
_GARBLED = "[Â-ô][\u0080-¿ŒœŠšŸŽžƒˆ˜–-›€™]|(?:[РС][^ -~А-я]){2}"
_ALPHABETS = "\u0370-\u058f\u10a0-\u10ff\u1f00-\u1fff"  # Greek, Cyrillic, Armenian and Georgian
OTHER_SCRIPTS = "\u0590-\u109f\u3040-\u9fff\uac00-\ud7af"
_HAN_NAME = re.compile(r"^\s*([\u3400-\u9fff\uac00-\ud7af])\s*([\u3400-\u9fff\uac00-\ud7af]{1,2})\s*$")


def as_unicode(values: pa.Array) -> pa.Array:
    """A Spark string may hold any bytes. Those that are not UTF-8 become U+FFFD."""
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        raw = values.cast(pa.large_binary()).to_pylist()
        return pa.array([None if each is None else each.decode(errors="replace") for each in raw], values.type)
    return values


def repaired(values: pa.Array) -> pa.Array:
    """Without HTML entities, and without the signs of having been read in the wrong encoding."""
    suspect = holding(values, lambda data: _is_beyond_ascii(data) | (data == ord("&")))
    return replaced(values, _matching(values, suspect, f"{_ENTITY}|{_GARBLED}"), one_by_one(_repair))


def romanise_alphabets(values: pa.Array) -> pa.Array:
    """These scripts lose next to nothing in Latin letters, so they are always compared in them."""
    chosen = _matching(values, holding(values, _is_beyond_ascii), f"[{_ALPHABETS}]")
    return replaced(values, chosen, one_by_one(_romanise_alphabets))


def romanise_names(values: pa.Array) -> pa.Array:
    """In other scripts, different names may come out alike."""
    return replaced(values, matching(values, f"[{OTHER_SCRIPTS}]"), one_by_one(_romanise_name))


def _is_beyond_ascii(data: np.ndarray) -> np.ndarray:
    return data >= 0x80


def _matching(values: pa.Array, suspect: np.ndarray, pattern: str) -> np.ndarray:
    """For a pattern that only the `suspect` values can match."""
    chosen = suspect.copy()
    if suspect.any():
        chosen[suspect] = matching(values.filter(pa.array(suspect)), pattern)
    return chosen


def _repair(value: str) -> str:
    for _ in range(2):  # an entity is often escaped again
        value = re.sub(_ENTITY, lambda entity: html.unescape(entity[0]), value)
    if re.search(_GARBLED, value):
        from ftfy import fix_encoding

        return fix_encoding(value)
    return value


def _romanise_alphabets(value: str) -> str:
    from anyascii import anyascii

    return re.sub(f"[{_ALPHABETS}]+", lambda run: re.sub("['`]", "", anyascii(run[0])), value)


def _romanise_name(value: str) -> str:
    from anyascii import anyascii

    # A Chinese or Korean name has its surname first, and no space after it.
    return anyascii(_HAN_NAME.sub(r"\2 \1", value))
