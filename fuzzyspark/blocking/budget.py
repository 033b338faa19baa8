"""The budget that each record may spend on finding candidates."""

from dataclasses import dataclass, replace

import numpy as np

_SIZES = np.log([3_000, 30_000, 300_000])
TINY = 64  # records in a reference that any input is compared with in full
LEAST_LOOKUP_SLACK = 0.1
CHEAP_BYTES = 3_000_000  # of pairs to score, which take a few tenths of a second
CELL_LETTERS = 10  # scoring a value costs as much as so many more letters in it


@dataclass(frozen=True)
class Budget:
    """It follows from the size of the reference alone, and shrinks smoothly as that grows."""

    words: int  # of a record that make keys
    lone_words: int  # of those that are keys by themselves
    pair_keys: int
    window: int  # records compared under one key
    sketch_words: int  # of 64 bits
    candidates: int  # scored for each record
    slack: float  # how far below the usual bar a candidate's sketch score may be
    margin: float  # how far below the record's best candidate
    everything: bool  # whether the reference is so small that every record is a candidate
    completes: bool = False  # whether an unknown word also makes the keys of known words that start like it

    @staticmethod
    def for_size(records: int, matches: int = 1) -> "Budget":
        def scaled(*steps: float) -> float:
            return float(np.interp(np.log(max(records, 1)), _SIZES, steps))

        return Budget(
            words=round(scaled(24, 12, 8)),
            lone_words=round(scaled(24, 8, 1)),
            pair_keys=round(scaled(28, 21, 10)),
            window=max(round(scaled(64, 48, 48)), round(scaled(16, 8, 2) * matches)),
            sketch_words=round(scaled(8, 4, 2)),
            candidates=max(TINY if records <= TINY else round(scaled(20, 10, 6)), round(scaled(8, 5, 2) * matches) + 2),
            slack=scaled(0.3, 0.1, 0) + (matches > 1) * scaled(0.3, 0.15, 0),
            margin=scaled(0.65, 0.45, 0.3) if matches == 1 and records > TINY else np.inf,
            everything=records <= TINY,
        )

    def widened(self, records: int) -> "Budget":
        """For a lookup. Past a million records blocks grow oversized, and it has no second way round.

        However large the reference, a middling candidate's competitors must be scored, or it would seem to have none.
        """
        growth = float(np.clip(np.log10(max(records, 1)) - 6, 0, 1))
        return replace(
            self,
            window=self.window + round(112 * growth),
            candidates=self.candidates + round(4 * growth),
            slack=max(self.slack, LEAST_LOOKUP_SLACK),
            margin=self.margin + 0.1 * growth,
        )

    def probing(self) -> "Budget":
        """For records that only look, and are never looked for, so that their keys are not stored."""
        return replace(self, completes=self.lone_words > 1)

    def whole_if_cheap(self, records: int, letters: np.ndarray) -> "Budget":
        """For a grouping, which unlike a lookup has no input of unknown size. `letters` are each column's mean."""
        cost = records * (records - 1) / 2 * (letters + CELL_LETTERS).sum()
        if self.everything or not 0 < cost <= CHEAP_BYTES:
            return self
        return replace(self, window=records, candidates=records, margin=np.inf, everything=True)
