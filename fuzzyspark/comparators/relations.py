"""Two words that look or sound alike may be one word, two words or opposites."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import chain

import numpy as np
from jellyfish import metaphone
from rapidfuzz.distance import Prefix

from fuzzyspark.comparators.alignment import Pairs
from fuzzyspark.text.rewriting import matching
from fuzzyspark.text.tokens import Tokens

CACHED_PAIRS = 1 << 16
COMMON = 3, 10  # records in the sample: from here a word may be more than a repeated slip, and from here it is
SLIP_RATIO = 20  # a word this much rarer than its lookalike may be a slip, however common it is
_NEGATIONS = ("un", "non", "in", "im", "il", "ir", "de", "dis", "anti", "a", "ab")
_CONTRARIES = (
    *(("hyper", "hypo"), ("micro", "macro"), ("pre", "post"), ("over", "under"), ("up", "down"), ("in", "out")),
    *(("in", "ex"), ("im", "ex"), ("in", "de"), ("en", "de"), ("inter", "intra"), ("intra", "extra"), ("endo", "exo")),
    *(("mono", "poly"), ("uni", "bi"), ("homo", "hetero"), ("sub", "super"), ("ab", "ad"), ("tachy", "brady")),
)
_PREFIX = f"^(?:{'|'.join([*_NEGATIONS, *chain.from_iterable(_CONTRARIES)])})"
_ONE_WAY, _OTHER_WAY = zip(*_CONTRARIES, strict=True)
_LESS, _FREE = np.frombuffer(b"lessfree", "<u4")
# Soundex's classes of consonants, but for v, which is often written as w.
_CONSONANTS = np.zeros(256, np.uint8)
for _bit, _letters in enumerate((b"bpfvw", b"cgjkqsxz", b"dt", b"l", b"mn", b"r")):
    _CONSONANTS[list(_letters)] = 1 << _bit
# Metaphone is made for English. These are the usual other ways to write a sound, and then any doubled letter.
_HEARD_AS = {
    "w": "v",
    "kh": "k",
    "ck": "k",
    "sch": "sh",
    "dt": "t",
    "th": "t",
    "iy": "i",
    "y": "j",
    "ee": "i",
    "o": "u",
}
_BY_EAR = re.compile(r"w|kh|ck|sch|dt|t?th|iy|ee|^o|^y(?=[aeou])|(.)\1")


def each_pair(test: Callable[[str, str], float], tokens: Tokens, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For the few pairs of tokens that need Python."""
    if not len(left):
        return np.zeros(0, np.float32)
    return np.fromiter(map(test, tokens.words(left), tokens.words(right)), np.float32, len(left))


def both_common(pairs: Pairs, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """From 0 to 1: how surely the reference uses both words in their own right."""
    ours, theirs = pairs.frequency[left], pairs.frequency[right]
    rarer = np.minimum(ours, theirs)
    return (np.interp(rarer, COMMON, (0, 1)) * (np.maximum(ours, theirs) < SLIP_RATIO * rarer)).astype(np.float32)


def consonants(tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
    """The classes of consonant among each token's first eight bytes: a cheap test before `sound_alike`."""
    head = tokens.head[chosen]
    classes = _CONSONANTS.take(head.view(np.uint8)).view(np.uint64)
    for shift in (32, 16, 8):
        classes |= classes >> np.uint64(shift)
    return classes.astype(np.uint8) | _CONSONANTS[ord("j")] * (tokens.first[chosen] == ord("y"))


def skeletons(tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
    """Those classes in their order, as in Soundex. Stored keys rest on this, so no library has a say in it."""
    head = tokens.head[chosen]
    skeleton, previous = np.zeros((2, len(chosen)), np.uint64)
    for classes in _CONSONANTS.take(head.view(np.uint8)).reshape(-1, 8).T.astype(np.uint64):
        new = (classes > 0) & (classes != previous)
        skeleton, previous = (
            np.where(new, skeleton << np.uint64(8) | classes, skeleton),
            np.where(new, classes, previous),
        )
    return skeleton


@lru_cache(CACHED_PAIRS)
def _sound(word: str) -> tuple[str, str]:
    spelt = _BY_EAR.sub(lambda found: _HEARD_AS.get(found[0], found[0][0]), word)
    vowel = spelt.lstrip("bcdfghjklmnpqrstvwxz")[:1]
    return metaphone(spelt), vowel.replace("y", "i").replace("o", "u")


def sound_alike(word: str, other: str) -> bool:
    """Short words have too few consonants to go by those alone: Tim is not Tom."""
    (sound, vowel), (other_sound, other_vowel) = _sound(word), _sound(other)
    return sound == other_sound != "" and (len(sound) > 3 or (len(sound) > 1 and vowel == other_vowel))


def same_but_for_umlauts(word: str, other: str) -> bool:
    """Accents are folded away, so Müller is "muller" by now, and Mueller is not."""
    short, long = sorted((word, other), key=len)
    return len(short) > 2 and short == re.sub("(?<=[aou])e(?=.)|(?<=a)a", "", long)


@lru_cache(CACHED_PAIRS)
def are_forms(word: str, other: str) -> bool:
    """Whether two real words may be one: inflected, or as another country spells it."""
    stem = Prefix.similarity(word, other)
    return stem >= max(min(len(word), len(other), 7) - 1, 5) or sound_alike(word, other)


def may_be_opposites(tokens: Tokens, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A cheap test before `are_opposites`: the words differ in a prefix, or one ends in -less or -free."""
    sides = np.stack([left, right])
    size = np.minimum(tokens.length[sides], 4)
    starts, ends = (tokens.bytes.head(at, size) for at in (tokens.start[sides], tokens.offsets[sides + 1] - size))
    prefixed = (starts[0] != starts[1]) & (ends[0] == ends[1])
    if prefixed.any():
        some = sides[:, prefixed]
        has_prefix = matching(tokens.strings.take(some.ravel()), _PREFIX).reshape(2, -1)
        prefixed[prefixed] = (has_prefix | (tokens.length[some] < tokens.length[some[::-1]])).all(axis=0)
    return prefixed | ((ends == _LESS) | (ends == _FREE)).any(axis=0)


@lru_cache(CACHED_PAIRS)
def are_opposites(word: str, other: str) -> bool:
    """Salted and unsalted, import and export, wired and wireless."""
    for ours, theirs in ((word, other), (other, word)):
        start = theirs.removesuffix(ours)
        if start != theirs and start in _NEGATIONS and len(ours) >= (5 if len(start) > 1 else 8):
            return True
        prefixes = _CONTRARIES if ours.startswith(_ONE_WAY) and theirs.startswith(_OTHER_WAY) else ()
        if any(ours.startswith(a) and theirs == b + ours[len(a) :] and len(ours) > len(a) + 3 for a, b in prefixes):
            return True
        if theirs.endswith(("less", "free")) and ours.startswith(theirs[:-4]) and len(theirs) > 7:
            return ours[len(theirs) - 4 :] in ("", "d", "ed", "ful")
    return False
