"""Amounts, measurements and coordinates, which are near or far and not alike or unlike."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import ranges
from fuzzyspark.columns import Reading
from fuzzyspark.comparators.base import MOST, Values, WholeComparator
from fuzzyspark.text.rewriting import matching
from fuzzyspark.text.tokens import Tokens

DECIMAL_COMMA, COORDINATES = "decimal comma", "coordinates"
SOME = 0.1  # of the values have a sign, a fraction or a currency; whole numbers alone are codes
PRECISE = 0.4  # of a column's coordinates have four decimals or more
AMOUNT_WEIGHT = 0.35
ROUNDED = 0.93
# By the logarithm of the distance, as a share of the larger number or in degrees.
AMOUNTS = (-3, -2, -1, -0.3), (0.9, 0.8, 0.55, 0), (0.15, 0.2, 0.25, 0.3)
DEGREES = (-4, -3, -2, -1, 0), (0.99, 0.95, 0.8, 0.45, 0), (0, 0, 0.1, 0.4, 0.9)
_SPACES = " \u00a0\u202f"
_MONEY = r"(?:[$€£¥₹₽]|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|R\$|kr\.?|zł)"
_AMOUNT = (
    rf"^\s*([-−+(]?)\s*{_MONEY}?\s*([-−]?)([0-9][0-9.,'{_SPACES}]{{0,30}}|[.,][0-9]{{1,30}})([eE][-+]?[0-9]{{1,2}})?"
    rf"\s*(?:{_MONEY}|%)?\s*([-)]?)\s*$"
)
_DEGREE = r"[-+]?[0-9]{1,3}\.[0-9]{3,20}"
_POINT = rf"^\s*\(?({_DEGREE})\s*[,; ]\s*({_DEGREE})\)?\s*$"
_PREPARED = r"^-?[0-9]+(?:\.[0-9]+)?$"


class Number(WholeComparator):
    precedence = 6

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.lasting = 0.5 if COORDINATES in self.traits else 1.0

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        grouped = sample.share(r"\d\.\d+\.\d|\d \d{1,2}\b|\d \d{4}") - sample.share(
            r"^\D*\d{1,3}(?:\.\d{3})+(?:,\d+)?\D*$"
        )
        measured = sample.share(rf"^\s*[-−(]|[.,]0*[1-9]\d*\D*$|\.00|{_MONEY}|%") - sample.share(r"\d[eE]\+?\d")
        return sample.share(_POINT) >= MOST or (sample.share(_AMOUNT) >= MOST and measured >= SOME > grouped)

    @classmethod
    def settle(cls, samples: Sequence[Values]) -> tuple[str, ...]:
        sample = samples[0]
        degrees = sample.share(rf"^\s*[-+]?(?:1[0-7]\d|\d\d?)(?:\.\d+)?\s*$|{_POINT}")
        if degrees >= MOST and sample.share(r"\.\d{4}") >= PRECISE:
            return (COORDINATES,)
        commas, points = (sample.share(rf"\{mark}(?:\d\d?|\d{{4,}})\D*$") for mark in ",.")
        return (DECIMAL_COMMA,) if commas > points else ()

    def prepare(self, values: Values) -> pa.Array:
        plain = r"^[0-9]*$" if DECIMAL_COMMA in self.traits else r"^(?:[0-9]+(?:\.[0-9]+)?)?$"
        return values.parsed(
            ~matching(values.typed, plain), lambda value: read_number(value, DECIMAL_COMMA in self.traits)
        )

    def weigh(self, tokens: Tokens, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """An amount may be rare, but many others are near it."""
        return weights if COORDINATES in self.traits else weights * np.float32(AMOUNT_WEIGHT)

    def is_placeholder(self, words: pa.Array) -> np.ndarray:
        """Zero is an amount, but no place."""
        return super().is_placeholder(words) & ~(matching(words, "^(?:0|10101)$") & (COORDINATES not in self.traits))

    def compare_cells(self, tokens: Tokens, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.where(tokens.cell_size[left] == tokens.cell_size[right], tokens.cell_size[left], 1)
        (owner, our_words), (_, their_words) = (ranges(tokens.cell_offsets[cells], sizes) for cells in (left, right))
        ours, theirs = _numbers(tokens, our_words), _numbers(tokens, their_words)
        distance, steps = np.abs(ours - theirs), DEGREES if COORDINATES in self.traits else AMOUNTS
        scale = 1 if steps is DEGREES else np.maximum(np.maximum(np.abs(ours), np.abs(theirs)), 1e-300)
        score, conflict = (np.interp(np.log10(distance / scale + 1e-30), steps[0], each) for each in steps[1:])
        if steps is AMOUNTS:
            places = np.minimum(_places(tokens, our_words), _places(tokens, their_words))
            rounded = (distance <= 0.5 * 10.0**-places) & (distance < 0.01 * scale) & (places > 0)
            score, conflict = np.where(rounded, ROUNDED, score), np.where(ours * theirs < 0, 1, conflict * ~rounded)
        starts = np.flatnonzero(np.diff(owner, prepend=-1))
        if not len(starts):
            return score, conflict
        return np.minimum.reduceat(score, starts), np.maximum.reduceat(np.nan_to_num(conflict), starts)

    def remarks(self, left: str, right: str) -> Iterator[str]:
        if re.match(_PREPARED, left) and re.match(_PREPARED, right):
            ours, theirs = Decimal(left), Decimal(right)
            yield "opposite signs" if ours * theirs < 0 else f"{abs(ours - theirs):f} apart"


def read_number(value: str, decimal_comma: bool = False) -> str | None:
    """As plain digits, with a minus and a point where it needs them."""
    if point := re.match(_POINT, value):
        return " ".join(_plain(Decimal(degrees)) for degrees in point.groups())
    if not (found := re.match(_AMOUNT, value)):
        return None
    before, sign, digits, exponent, after = found.groups("")
    *groups, last = re.split("[.,]", re.sub(r"['\s]", "", digits))
    marks = re.findall("[.,]", digits)
    # Only 1,204 and 1.204 are in doubt.
    doubtful = len(marks) == 1 and len(last) == 3 and groups[0].strip("0") and len(groups[0]) <= 3 and not exponent
    fraction = (marks[0] == ",") == decimal_comma if doubtful else bool(marks) and marks.count(marks[-1]) == 1
    number = Decimal(f"{''.join(groups)}{'.' * fraction}{last}{exponent}")
    return _plain(number.copy_negate() if (before + sign + after).strip("+") else number)


def _plain(number: Decimal) -> str:
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _numbers(tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
    words = tokens.strings.take(chosen)
    usable = pa.array(matching(words, _PREPARED) & (tokens.length[chosen] < 100))
    return pc.if_else(usable, words, None).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _places(tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
    point = pc.find_substring(tokens.strings.take(chosen), ".").to_numpy()
    return np.where(point < 0, 0, tokens.length[chosen] - point - 1)


COMPARATOR = Number
