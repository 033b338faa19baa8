"""Pair up the words of two records: equal words first, then moved and joined ones, then those that look alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fuzzyspark.arrays import (
    U64,
    Bytes,
    distinct,
    find,
    firsts,
    offsets_of,
    perhaps_among,
    ranges,
    rank_in_run,
    runs,
    salted,
)
from fuzzyspark.comparators.likeness import Likeness
from fuzzyspark.text.tokens import Tokens

MOVED, JOINED, ACRONYM = 0.9, 0.98, 0.7
FOUND = 0.6  # the credit from which a word has a counterpart
SAME = 0.95  # and from which that is the same word, written another way
HABITUAL = 0.93  # the credit of an abbreviation in a value that has several
MAX_WORD_BYTES = 200  # edit distance is quadratic, so longer words are either equal or unlike
MAX_LOOSE_WORDS = 12  # on each side of a column; this keeps long notes linear in their length


@dataclass
class Side:
    """The words on one side of some pairs of values."""

    cells: np.ndarray  # for each value; the other arrays are for each word
    value: np.ndarray
    token: np.ndarray
    weight: np.ndarray
    credit: np.ndarray  # how well the word was found on the other side, from 0 to 1
    partner: np.ndarray  # the token that it was found as, or -1
    changed_number: np.ndarray

    @staticmethod
    def of(tokens: Tokens, weights: np.ndarray, cells: np.ndarray) -> "Side":
        value, token = ranges(tokens.cell_offsets[cells], tokens.cell_size[cells])
        credit, partner = np.zeros(len(token), np.float32), np.full(len(token), -1)
        return Side(cells, value, token, weights[token], credit, partner, tokens.digits[token] > 0)

    def part(self, values: slice) -> "Side":
        """A view of some values, through which their words can be settled."""
        words = slice(*np.searchsorted(self.value, [values.start, values.stop]))
        shared = self.token, self.weight, self.credit, self.partner, self.changed_number
        return Side(self.cells[values], self.value[words] - values.start, *(each[words] for each in shared))

    def loose(self) -> np.ndarray:
        return np.flatnonzero(self.credit == 0)

    def to_pair(self, tokens: Tokens) -> np.ndarray:
        """The loose words that are worth comparing with each of the other side's."""
        loose = self.loose()
        short = tokens.length[self.token[loose]] <= MAX_WORD_BYTES
        return loose.compress(short & (rank_in_run(self.value[loose]) < MAX_LOOSE_WORDS))

    def left_over(self) -> np.ndarray:
        return np.flatnonzero((self.credit < FOUND) | self.changed_number)

    def is_moved(self, tokens: Tokens) -> np.ndarray:
        return (self.partner >= 0) & (tokens.column[self.partner] != tokens.column[self.token])

    def settle(self, words: np.ndarray, credit: np.ndarray | float, partner: np.ndarray) -> None:
        self.credit[words], self.partner[words], self.changed_number[words] = credit, partner, False

    def total(self, words: np.ndarray, amounts: np.ndarray | None = None) -> np.ndarray:
        """For each value, the sum over some of its words, or their number."""
        return np.bincount(self.value[words], amounts, len(self.cells))

    def weight_of(self, shares: np.ndarray) -> np.ndarray:
        """For each value, the weight of these shares of its words."""
        return np.bincount(self.value, self.weight * shares, len(self.cells)).astype(np.float32)

    def has(self, flagged: np.ndarray) -> np.ndarray:
        """For each value, whether any of its words is flagged."""
        flags = np.zeros(len(self.cells), bool)
        flags[self.value[np.flatnonzero(flagged)]] = True
        return flags

    def highest(self, words: np.ndarray, amounts: np.ndarray, how: np.ufunc = np.maximum) -> np.ndarray:
        """Likewise, the maximum of amounts that are not negative. `words` are in order."""
        result, some = np.zeros(len(self.cells), amounts.dtype), np.flatnonzero(amounts != 0)
        if len(some):
            words, amounts = words[some], amounts[some]
            starts = np.flatnonzero(firsts(self.value[words]))
            result[self.value[words[starts]]] = how.reduceat(amounts, starts)
        return result


@dataclass
class Pairs:
    """Pairs of unequal values that are read in one way."""

    tokens: Tokens
    frequency: np.ndarray  # of each token in the reference's sample
    left: Side
    right: Side

    def __len__(self) -> int:
        return len(self.left.cells)

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.left, self.right

    @property
    def filled(self) -> np.ndarray:
        return (self.tokens.cell_size[self.left.cells] > 0) & (self.tokens.cell_size[self.right.cells] > 0)


def pair_same_words(tokens: Tokens, left: Side, right: Side, scope: np.ndarray) -> None:
    """Equal and joined words, and those that have moved between the values of one `scope`.

    Here and below, the result does not depend on which side is which.
    """
    _equal_words(tokens, left, right)
    _moved_and_joined_words(tokens, left, right, scope)
    for side in (left, right):
        _swapped_numbers(tokens, side)


def _meet(left: np.ndarray, right: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], ...]:
    """For each side: which of its keys the other side has too, and where."""
    theirs = perhaps_among(right, left)
    ours = perhaps_among(left, right := right.take(theirs))
    where = find(left := left.take(ours), right)
    hits = np.flatnonzero(where >= 0)
    back = find(right, left[hits])
    back_hits = np.flatnonzero(back >= 0)
    return (ours[hits], theirs[where[hits]]), (theirs[back_hits], ours[hits[back[back_hits]]])


def _equal_words(tokens: Tokens, left: Side, right: Side) -> None:
    several = tokens.cell_size[left.cells] * tokens.cell_size[right.cells] > 1
    ours, theirs = (np.flatnonzero(several[side.value]) for side in (left, right))
    keys = (
        salted(tokens.hash[side.token[words]], side.value[words]) for side, words in ((left, ours), (right, theirs))
    )
    (our_hits, among_theirs), (their_hits, among_ours) = _meet(*keys)
    left.settle(ours[our_hits], 1, right.token[theirs[among_theirs]])
    right.settle(theirs[their_hits], 1, left.token[ours[among_ours]])


def _moved_and_joined_words(tokens: Tokens, left: Side, right: Side, scope: np.ndarray) -> None:
    loose = left.loose(), right.loose()
    counts = left.total(loose[0]), right.total(loose[1])
    hopeful = (counts[0] * counts[1] > 1) | (np.bincount(scope)[scope] > 1)
    if not hopeful.any():
        return
    phrases = [
        _phrases(tokens, side, words.compress(hopeful[side.value[words]]), scope)
        for side, words in zip((left, right), loose, strict=True)
    ]
    meeting = _meet(phrases[0][0], phrases[1][0])
    for side, other, ours, theirs, (hits, where) in zip(
        (left, right), (right, left), phrases, phrases[::-1], meeting, strict=True
    ):
        if not len(hits):
            return
        word, size, their_word = ours[1][hits], ours[2][hits], theirs[1][where]
        same_column = side.value[word] == other.value[their_word]
        spelt = ours[3][hits].astype(np.int8) + theirs[3][where]
        credit = np.where(spelt < 2, ACRONYM, np.where(same_column, JOINED, MOVED))
        # Short numbers turn up in other columns by chance, and so do initials.
        usable = (spelt > 0) & (same_column | ((spelt == 2) & (tokens.length[side.token[word]] + 3 * size > 5)))
        owner, words = ranges(word[usable], size[usable])
        side.settle(words, credit[usable][owner], other.token[their_word[usable]][owner])


def _phrases(tokens: Tokens, side: Side, loose: np.ndarray, scope: np.ndarray) -> tuple[np.ndarray, ...]:
    """Loose words alone, run together in twos and threes, and as the initials of a whole run.

    Returns each phrase's key, its first word, its number of words and whether it is spelt out.
    """
    token, value = side.token[loose], side.value[loose]
    starts, lengths = runs(value, token - np.arange(len(token)))
    ahead = np.repeat(starts + lengths, lengths) - np.arange(len(token))
    found = [(tokens.hash[token], np.arange(len(token)), np.ones(len(token), np.int64))]
    for size in (2, 3):
        if not len(first := np.flatnonzero(ahead >= size)):
            break
        found.append((tokens.run_together(token[first], size), first, np.full(len(first), size)))
    spelt = sum(len(part[0]) for part in found)
    named = (lengths >= 3) & (lengths <= 8)
    if named.any():
        _, words = ranges(starts[named], lengths[named])
        initials, offsets = Bytes(tokens.bytes.data[tokens.start[token[words]]]), offsets_of(lengths[named])
        found.append((initials.hash(offsets[:-1], lengths[named]), starts[named], lengths[named]))
    hashes, first, sizes = map(np.concatenate, zip(*found, strict=True))
    return salted(hashes, scope[value[first]]), loose[first], sizes, np.arange(len(first)) < spelt


def _swapped_numbers(tokens: Tokens, side: Side) -> None:
    """Season 1 episode 2 has the same words as season 2 episode 1, but each number follows another of them."""
    equal = side.credit == 1
    words = np.flatnonzero(equal[1:] & equal[:-1] & (tokens.digits[side.token[1:]] > 0)) + 1
    if not len(words):
        return
    words = words[(side.value[words] == side.value[words - 1]) & (tokens.digits[side.token[words - 1]] == 0)]
    label, number = side.partner[words - 1], side.partner[words]
    instead = np.minimum(label + 1, len(tokens.cell) - 1)
    labelled = (tokens.cell[instead] == tokens.cell[label]) & (tokens.digits[instead] > 0)
    follows = (tokens.hash[number - 1] == tokens.hash[label]) & (tokens.cell[number - 1] == tokens.cell[number])
    side.changed_number[words[labelled & ~follows]] = True


def pair_similar_words(pairs: Pairs, alike: Callable[[Pairs, np.ndarray, np.ndarray], Likeness]) -> None:
    tokens, left, right = pairs.tokens, pairs.left, pairs.right
    if not len(ours := left.to_pair(tokens)) or not len(theirs := right.to_pair(tokens)):
        return
    counts = right.total(theirs)
    owner, position = ranges(offsets_of(counts)[left.value[ours]], counts[left.value[ours]])
    ours, theirs = ours[owner], theirs[position]
    sides = left.token[ours], right.token[theirs]
    chosen, which = distinct(salted(tokens.term[sides[0]], tokens.hash[sides[1]]))
    found = alike(pairs, sides[0][chosen], sides[1][chosen])
    if not len(some := np.flatnonzero((found.score > 0)[which])):
        return
    ours, theirs, (score, same_number, shortened) = ours[some], theirs[some], (each[which[some]] for each in found)

    # Two words pair up when each is the other's best. Ties fall by the words themselves, not by their side.
    tiebreak = (tokens.hash[left.token[ours]] + tokens.hash[right.token[theirs]]) >> U64(44)
    merit = (score.astype(np.float64) * 2**20).round() * 2**20 + tiebreak
    mutual = np.ones(len(merit), bool)
    order = np.argsort(merit)
    for side, words in ((left, ours), (right, theirs)):
        best = np.zeros(len(side.token))
        best[words[order]] = merit[order]
        mutual &= best[words] == merit
    ours, theirs, score, same_number, shortened = (
        each.compress(mutual) for each in (ours, theirs, score, same_number, shortened)
    )
    score = _vouched_for(pairs, ours, theirs, score, shortened)
    changed = left.changed_number[ours] & right.changed_number[theirs] & ~same_number
    # A misspelt word looks rare only because it is misspelt, so both take the lower weight.
    lower = np.minimum(left.weight[ours], right.weight[theirs])
    for side, words, partner in ((left, ours, right.token[theirs]), (right, theirs, left.token[ours])):
        side.settle(words, score, partner)
        side.weight[words] += (lower - side.weight[words]) * np.minimum(score / np.float32(0.7), 1)
        side.changed_number[words] = changed


def _vouched_for(
    pairs: Pairs, ours: np.ndarray, theirs: np.ndarray, score: np.ndarray, shortened: np.ndarray
) -> np.ndarray:
    """One word may start like another by chance, but a value that shortens several words was abbreviated."""
    if len(some := np.flatnonzero(shortened & (score >= FOUND))) < 2:
        return score
    lengths = pairs.tokens.length[pairs.left.token[ours[some]]], pairs.tokens.length[pairs.right.token[theirs[some]]]
    value = 2 * pairs.left.value[ours[some]] + (lengths[0] < lengths[1])
    # Initials alone are no proof, as many names share theirs.
    proven = (np.bincount(value)[value] > 1) & (np.bincount(value, np.minimum(*lengths) > 2)[value] > 0)
    score[some[proven]] = np.maximum(score[some[proven]], np.float32(HABITUAL))
    return score
