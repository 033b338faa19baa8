"""Two words that look or sound alike may be one word, two words or opposites."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from jellyfish import metaphone
from rapidfuzz.distance import Prefix

from fuzzyspark.comparators.alignment import Pairs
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
# Soundex's classes of consonants, but for v, which is often written as w.
_CONSONANTS = np.zeros(256, np.uint8)
for _bit, _letters in enumerate((b"bpfvw", b"cgjkqsxz", b"dt", b"l", b"mn", b"r")):
    _CONSONANTS[list(_letters)] = 1 << _bit
_VOWELS = {"a": "a", "e": "e", "i": "i", "y": "i", "o": "o", "u": "u"}


def each_pair(test: Callable[[str, str], float], tokens: Tokens, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For the few pairs of tokens that need Python."""
    return np.fromiter(map(test, tokens.words(left), tokens.words(right)), np.float32, len(left))


def both_common(pairs: Pairs, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """From 0 to 1: how surely the reference uses both words in their own right."""
    ours, theirs = pairs.frequency[left], pairs.frequency[right]
    rarer = np.minimum(ours, theirs)
    return (np.interp(rarer, COMMON, (0, 1)) * (np.maximum(ours, theirs) < SLIP_RATIO * rarer)).astype(np.float32)


def consonants(tokens: Tokens, chosen: np.ndarray) -> np.ndarray:
    """The classes of consonant among each token's first eight bytes: a cheap test before `sound_alike`."""
    head = tokens.bytes.head(tokens.start[chosen], tokens.length[chosen])
    classes = _CONSONANTS.take(head.view(np.uint8)).view(np.uint64)
    for shift in (32, 16, 8):
        classes |= classes >> np.uint64(shift)
    return classes.astype(np.uint8) | _CONSONANTS[ord("j")] * (tokens.first[chosen] == ord("y"))


@lru_cache(CACHED_PAIRS)
def _sound(word: str) -> tuple[str, str]:
    word = re.sub("^y(?=[aeou])", "j", word).replace("iy", "i")
    vowel = re.search("[aeiouy]", word)
    spelt = word.replace("w", "v").replace("kh", "k").replace("sch", "sh").replace("dt", "t").replace("ck", "k")
    return metaphone(re.sub(r"(.)\1", r"\1", spelt)), _VOWELS[vowel[0]] if vowel else ""


def sound_of(word: str) -> str:
    return _sound(word)[0] or word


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


@lru_cache(CACHED_PAIRS)
def are_opposites(word: str, other: str) -> bool:
    """Salted and unsalted, import and export, wired and wireless."""
    for ours, theirs in ((word, other), (other, word)):
        start = theirs.removesuffix(ours)
        if start in _NEGATIONS and len(ours) >= (5 if len(start) > 1 else 8):
            return True
        if any(ours.startswith(a) and theirs == b + ours[len(a) :] and len(ours) > len(a) + 3 for a, b in _CONTRARIES):
            return True
        if theirs.endswith(("less", "free")) and ours.startswith(theirs[:-4]) and len(theirs) > 7:
            return ours[len(theirs) - 4 :] in ("", "d", "ed", "ful")
    return False
