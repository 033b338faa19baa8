"""Say in a person's words how two values were read against each other."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fuzzyspark.columns import Fuzzy
from fuzzyspark.comparators.alignment import FOUND, Side
from fuzzyspark.comparators.kinds import comparator_for
from fuzzyspark.comparators.similarity import Scorer
from fuzzyspark.comparators.statistics import term_statistics
from fuzzyspark.text.normalise import END
from fuzzyspark.text.records import Spec, make_records
from fuzzyspark.text.rewriting import TEXT

CONFLICT = 0.5  # from which it is worth a remark
MAX_WORDS = 4  # of each side in that remark


def remarks(column: Fuzzy, left: pa.Array, right: pa.Array, delimiters: str | None = None) -> list[tuple[str, ...]]:
    """For pairs of values as they were typed, such as ("Bill: short for William",). Most pairs have none."""
    column, count = replace(column, numerals="neither"), len(left)
    typed = pa.chunked_array([side.cast(TEXT) for side in (left, right)], TEXT).combine_chunks()
    records = make_records([typed], Spec((column,), delimiters))
    scorer = Scorer(records["text"], [column], term_statistics(records["text"][:0], 1, 0))
    pairs, comparator = np.arange(count), comparator_for(column.read_as)
    comparison, (ours, theirs) = scorer.compare(pairs, pairs + count), scorer.aligned(pairs, pairs + count, pairs)
    texts = [text.rstrip(chr(END)) for text in records["text"].tolist()]
    words = scorer.tokens.words(np.arange(len(scorer.tokens.cell)))
    our_words, their_words = (_by_value(side, words) for side in (ours, theirs))

    def about(pair: int) -> Iterator[str | None]:
        our_text, their_text = texts[pair], texts[count + pair]
        if our_text == their_text != "" and records["plain"][pair] != records["plain"][count + pair]:
            yield f"both read as {our_text}"
        if not our_text or not their_text or our_text.replace(" ", "") == their_text.replace(" ", ""):
            return
        whole = list(comparator.remarks(our_text, their_text))
        yield from whole
        yield from (comparator.word_remark(word, partner) for word, partner, _ in our_words[pair] if partner)
        if comparison.conflict[pair, 0] >= CONFLICT and not whole:
            rests = [[word for word, _, left_over in side[pair] if left_over] for side in (our_words, their_words)]
            yield f"{' against '.join(' '.join(rest[:MAX_WORDS]) or 'nothing' for rest in rests)}: a conflict"

    return [tuple(dict.fromkeys(filter(None, about(pair)))) for pair in range(count)]


def _by_value(side: Side, words: np.ndarray) -> list[list[tuple[str, str, bool]]]:
    """Each word, the different word that it was found as if any, and whether it is left over."""
    values: list[list[tuple[str, str, bool]]] = [[] for _ in side.cells]
    left_over = (side.credit < FOUND) | side.changed_number
    partners = np.where((side.partner >= 0) & (side.credit < 1) & ~left_over, words[side.partner], "")
    for value, *word in zip(side.value, words[side.token], partners, left_over, strict=True):
        values[value].append(tuple(word))
    return values
