"""E-mail addresses, stored as the words of the mailbox and then "@" and the domain as one word."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.columns import Reading
from fuzzyspark.comparators.base import Values, WholeComparator
from fuzzyspark.comparators.likeness import edit_distances, spelling_score
from fuzzyspark.text.normalise import is_digit
from fuzzyspark.text.rewriting import matching, replaced, substituted
from fuzzyspark.text.tokens import Tokens

HALF = 0.5
DOMAIN_SLIP, OTHER_DOMAIN = 0.94, 0.7
DOMAIN_EDITS, MAX_EDITS = 2, 64
SHORT_MAILBOX = 6  # bytes; under this, one edit is another person, and an equal mailbox elsewhere is too
OTHER_NUMBER, DOUBT = 0.7, 0.2  # conflicts: of ann12 and ann13, and of ann12 and ann
NO_NUMBER = 0.85  # the score of the latter
_ADDRESS = r"^\s*[^@\s]+@[^@\s]+\s*$"
_WRAPPED = r"(?i)^.*<([^<>]+@[^<>]+)>\s*$|^\s*mailto:(.*)$"
_FILLER = (
    r"^(?:no ?(?:e ?)?mail|no ?reply|do ?not ?reply|none|no|na|null|nobody|unknown|dummy|fake|test|x+|asdf) @"
    r"|@(?:no(?:e?mail|ne)|unknown)[a-z]{2,3}$"
)


class Email(WholeComparator):
    precedence = 9
    splits_its_own_way = True

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self.owned = 0.8

    @classmethod
    def recognises(cls, sample: Values) -> bool:
        return sample.share(f"{_ADDRESS}|{_WRAPPED}") >= HALF

    def prepare(self, values: Values) -> pa.Array:
        typed = substituted(values.typed, _WRAPPED, r"\1\2")
        typed = substituted(substituted(typed, r"([^@+])\+[^@]*@", r"\1@"), r"(?i)@googlemail\.", "@gmail.")
        changed = pc.not_equal(typed, values.typed).to_numpy(zero_copy_only=False)
        words = replaced(values.words, changed, values.normalise, typed)
        return replaced(
            words, matching(typed, _ADDRESS), lambda some: pc.replace_substring_regex(some, " ([^ ]+)$", r" @\1")
        )

    def is_placeholder(self, words: pa.Array) -> np.ndarray:
        return super().is_placeholder(words) | matching(words, _FILLER)

    def keys(self, tokens: Tokens, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mailbox however it is dotted, and without the number that ends it."""
        cells = cells[tokens.cell_size[cells] > 0]
        start, length, _ = _parts(tokens, cells)
        stem = length.copy()
        for _ in range(4):
            stem -= (stem > 1) & is_digit(tokens.bytes.data[start + stem - 1])
        return np.tile(cells, 2), tokens.bytes.hash(np.tile(start, 2), np.append(length, stem))

    def compare_cells(self, tokens: Tokens, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (_, our_length, our_domain), (_, their_length, their_domain) = _parts(tokens, left), _parts(tokens, right)
        boxes = [pc.list_element(pc.split_pattern(tokens.cell_strings.take(cells), "@"), 0) for cells in (left, right)]
        stems = [pc.utf8_rtrim(box, "0123456789") for box in boxes]
        numbers = [pc.replace_substring_regex(box, r"\D+", "") for box in boxes]
        unnumbered = _equal(stems[0], boxes[1]) ^ _equal(boxes[0], stems[1])
        ours, theirs = (box.to_numpy(zero_copy_only=False) for box in boxes)
        edits = edit_distances(ours, theirs, MAX_EDITS)
        domain_edits = edit_distances(tokens.words(our_domain), tokens.words(their_domain), DOMAIN_EDITS)
        longer = np.maximum(np.maximum(our_length, their_length), 1)
        domain = np.select([domain_edits == 0, domain_edits <= DOMAIN_EDITS], [1, DOMAIN_SLIP], OTHER_DOMAIN)
        slip = (edits == 1) & (longer >= SHORT_MAILBOX)
        # One person often has several addresses, such as evance at work and eleanor.vance at home.
        shortened = (edits == np.abs(our_length - their_length)) & (longer - edits >= SHORT_MAILBOX - 1)
        conflict = np.select(
            [edits == 0, unnumbered, slip, shortened, domain == OTHER_DOMAIN],
            [0, DOUBT, ~_equal(*numbers) * OTHER_NUMBER, DOUBT, OTHER_NUMBER],
            1,
        )
        elsewhere = np.where(longer < SHORT_MAILBOX, OTHER_NUMBER, DOUBT) * (domain == OTHER_DOMAIN)
        score = np.where(unnumbered, NO_NUMBER, spelling_score(edits, longer)) * domain
        conflict = np.maximum(conflict, elsewhere)
        usable = (tokens.first[our_domain] == ord("@")) & (tokens.first[their_domain] == ord("@"))
        return np.where(usable, score * np.where(conflict > DOUBT, 1 - conflict / 2, 1), np.nan), conflict

    def remarks(self, left: str, right: str) -> Iterator[str]:
        (ours, _, domain), (theirs, _, their_domain) = (
            value.replace(" ", "").partition("@") for value in (left, right)
        )
        if ours == theirs:
            yield "the same mailbox, but not the same domain"
        elif domain == their_domain:
            yield "another mailbox at the same domain"


def _equal(ours: pa.Array, theirs: pa.Array) -> np.ndarray:
    return pc.equal(ours, theirs).to_numpy(zero_copy_only=False)


def _parts(tokens: Tokens, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start and length of each cell's mailbox in `tokens.bytes`, and its last token."""
    last, start = tokens.cell_offsets[cells + 1] - 1, tokens.cell_bytes[cells]
    return start, tokens.offsets[last + (tokens.first[last] != ord("@"))] - start, last


COMPARATOR = Email
