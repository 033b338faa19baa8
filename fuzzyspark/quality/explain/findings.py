"""What `explain` finds, and how it reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from fuzzyspark.notebook import as_html

SHOWN_CHARACTERS, SHOWN_WORDS = 100, 12


@dataclass(frozen=True)
class Word:
    text: str
    weight: float  # 1 for a word that no other row has
    credit: float  # how well it was found in the other row, from 0 to 1
    found_as: str | None


@dataclass(frozen=True)
class Value:
    typed: str | None
    normalised: str
    words: tuple[Word, ...] = ()  # for a fuzzy column


@dataclass(frozen=True)
class ColumnPart:
    """A fuzzy column adds `similarity * share` to the pair's similarity. An exact one has no similarity."""

    name: str
    left: Value
    right: Value
    similarity: float | None = None
    share: float = 0.0

    def lines(self) -> Iterator[str]:
        if self.similarity is None:
            yield f"{self.name}: {self._exactness()}"
        else:
            yield f"{self.name}: similarity {self.similarity:.3f} x share {self.share:.3f}"
        for side, value in (("left ", self.left), ("right", self.right)):
            yield f"  {side} {shown(value.typed)} -> {shown(value.normalised)}"
            for word in _costliest(value.words):
                yield f"        {shown(word.text):<18} weight {word.weight:.2f}  {_finding(word)}"
            if len(value.words) > SHOWN_WORDS:
                yield f"        and {len(value.words) - SHOWN_WORDS:,} more words"

    def cells(self) -> list[str]:
        typed = [_cut(value.typed or "") for value in (self.left, self.right)]
        if self.similarity is None:
            return [self.name, *typed, self._exactness(), "", ""]
        # A word that was found is told from the left only.
        words = [word for word in self.left.words if word.credit < 1]
        words += [word for word in self.right.words if not word.credit]
        differing = "; ".join(f"{shown(word.text)} {_finding(word)}" for word in _costliest(words))
        return [self.name, *typed, f"{self.similarity:.3f}", f"{self.share:.0%}", differing]

    def _exactness(self) -> str:
        return f"exact, {'equal' if self.left.normalised == self.right.normalised else 'different'}"


@dataclass(frozen=True)
class Cause:
    """A stage that loses the pair. `settings` are the remedy as keywords, where keywords are enough."""

    stage: str
    reason: str
    remedy: str
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Explanation:
    task: str
    left: Any
    right: Any
    similarity: float
    columns: tuple[ColumnPart, ...]
    matched: bool  # in a grouping: whether the two are in one group
    confidence: float | None = None  # in a grouping under "auto", the probability that the two are one thing
    rank: int | None = None  # of a lookup's match
    note: str = ""
    why: str = ""  # how the columns compare, in a person's words
    causes: tuple[Cause, ...] = ()  # the stage that lost the pair, then any later ones that would have

    @property
    def stage(self) -> str | None:
        """The stage that lost the pair, if one did."""
        return self.causes[0].stage if self.causes else None

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords of all the remedies."""
        return {name: value for cause in self.causes for name, value in cause.settings.items()}

    def to_dict(self) -> dict[str, Any]:
        """As dicts, tuples, strings and numbers."""
        return {"stage": self.stage, **asdict(self)}

    def __repr__(self) -> str:
        return "\n".join([*self._findings(), "", *(line for column in self.columns for line in column.lines())])

    def _repr_html_(self) -> str:
        headline, *lines = self._findings()
        headings = ("Column", "Left", "Right", "Similarity", "Share", "Words that differ")
        return as_html(headline, lines, headings, [column.cells() for column in self.columns])

    def _findings(self) -> Iterator[str]:
        verdict = "matched" if self.matched else "not matched"
        confidence = "" if self.confidence is None else f", confidence {self.confidence:.3f}"
        yield f"{shown(self.left)} and {shown(self.right)}: {verdict}; similarity {self.similarity:.3f}{confidence}"
        yield from filter(None, [self.note, self.why])
        for index, cause in enumerate(self.causes):
            yield f"{'also' if index else 'lost'} at {cause.stage}: {cause.reason}"
            yield f"  to keep it: {cause.remedy}"


def _costliest(words: Sequence[Word]) -> Sequence[Word]:
    """Of a long text, the words that cost the most say the most."""
    if len(words) <= SHOWN_WORDS:
        return words
    return sorted(words, key=lambda word: word.weight * (word.credit - 1))[:SHOWN_WORDS]


def _finding(word: Word) -> str:
    return f"{word.credit:.2f} as {shown(word.found_as)}" if word.credit else "not found"


def shown(value: object) -> str:
    """Quoted, so that a value cannot pass for part of the explanation or steer a terminal."""
    return _cut(repr(value))


def _cut(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[: SHOWN_CHARACTERS - 3]}..."
