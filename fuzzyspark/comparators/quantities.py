"""One spelling for each quantity, whatever its unit: "0.5L" and "500 millilitres" are both "500 ml"."""

import re
from decimal import Decimal
from functools import lru_cache

# Each unit's spellings, and how many of the first unit of its row it holds.
_MEASURES = (
    {"mcg ug micrograms": 1, "mg milligram milligrams": 10**3, "g gr gm grm gram grams gramm": 10**6},
    {"ml millilitre millilitres milliliter milliliters": 1},
    {"mm millimetre millimetres millimeter millimeters": 1},
    {"mb": 1, "gb gigabytes": 10**3},
    {"oz ounce ounces": 1},
    {"w watt watts": 1},
    {"hz": 1, "khz": 10**3, "mhz": 10**6, "ghz": 10**9},
    {"inch inches": 1},
    {"ft foot feet": 1},
    {"v volt volts": 1},
    {"mp megapixel megapixels mpx": 1},
    {"pack pk": 1},
    *({unit: 1} for unit in ("mah", "rpm", "btu", "dpi", "iu", "pcs", "ct", "x", "gal", "qt")),
)
# These are always turned into a unit above.
_MULTIPLES = {
    "kg kgs kilo kilos kilogram kilograms": ("g", 1000),
    "l lt ltr ltrs litre litres liter liters litro litros": ("ml", 1000),
    "cl": ("ml", 10),
    "dl": ("ml", 100),
    "cm centimetre centimetres centimeter centimeters": ("mm", 10),
    "metre metres meter meters": ("mm", 1000),
    "tb": ("gb", 1000),
    "lb lbs pound pounds": ("oz", 16),
    "kw": ("w", 1000),
}
_UNITS = {name: (row, size) for row in _MEASURES for names, size in row.items() for name in names.split()}
_UNITS |= {
    name: (_UNITS[unit][0], _UNITS[unit][1] * times)
    for names, (unit, times) in _MULTIPLES.items()
    for name in names.split()
}
UNIT = "|".join(sorted(_UNITS, key=len, reverse=True))
STANDARD_UNITS = [names.split()[0] for row in _MEASURES for names in row]
NUMBER = r"\d{1,9}(?:\.\d{1,6})?"
QUANTITY = rf"(?:(\d\d?)x)?({NUMBER})({UNIT})"


@lru_cache(1 << 14)
def standard_quantity(word: str) -> str:
    """For a word that `QUANTITY` matches."""
    ((count, number, unit),) = re.findall(f"^{QUANTITY}$", word)
    row, size = _UNITS[unit]
    amount = Decimal(number) * size
    names, size = [(names, size) for names, size in row.items() if size <= amount or size == 1][-1]
    return f"{count and f'{count} x '}{(amount / size).normalize():f} {names.split()[0]}"
