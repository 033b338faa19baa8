"""How a package's locale writes numbers and dates, and orders text."""

import unicodedata
from dataclasses import dataclass

from fuzzyspark.ssis.pipeline import Unsupported

# Windows locale ids by their decimal mark and their order of day, month and year. 0 is a package that names none.
_CONVENTIONS = {
    (".", "MDY"): (0, 127, 1033),
    (".", "DMY"): (2057, 2058, 3081, 5129, 6153, 16393),
    (".", "YMD"): (1028, 1041, 1042, 2052),
    (",", "DMY"): (
        1029,
        1030,
        1031,
        1034,
        1035,
        1036,
        1040,
        1043,
        1044,
        1046,
        1049,
        1055,
        2060,
        2067,
        2070,
        3079,
        3082,
    ),
    (",", "YMD"): (1038, 1053),
}
_SHORT_DATE = r"^ *(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})"
# A pattern for the locale's dates, and its groups in ISO order.
_ISO_DATE = {
    "MDY": (_SHORT_DATE, "$3-$1-$2"),
    "DMY": (_SHORT_DATE, "$3-$2-$1"),
    "YMD": (r"^ *(\d{4})[/.](\d{1,2})[/.](\d{1,2})", "$1-$2-$3"),
}
# The small letters of Latin-1 and Latin Extended-A that carry an accent, and the same letters without it.
ACCENTED = "".join(c for c in map(chr, range(0xE0, 0x180)) if c.islower() and unicodedata.normalize("NFD", c)[1:])
UNACCENTED = "".join(unicodedata.normalize("NFD", letter)[0] for letter in ACCENTED)


@dataclass(frozen=True)
class Locale:
    id: int = 0

    @property
    def decimal_mark(self) -> str:
        return self._conventions()[0]

    @property
    def iso_date(self) -> tuple[str, str]:
        return _ISO_DATE[self._conventions()[1]]

    def _conventions(self) -> tuple[str, str]:
        for conventions, ids in _CONVENTIONS.items():
            if self.id in ids:
                return conventions
        raise Unsupported(f"the way that the locale {self.id} writes fractions and dates is unknown")


INVARIANT = Locale()
