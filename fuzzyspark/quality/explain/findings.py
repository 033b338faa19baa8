"""What `explain` finds, and how it reads."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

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
            yield f"{self.name}: exact, {'equal' if self.left.normalised == self.right.normalised else 'different'}"
        else:
            yield f"{self.name}: similarity {self.similarity:.3f} x share {self.share:.3f}"
        for side, value in (("left ", self.left), ("right", self.right)):
            yield f"  {side} {shown(value.typed)} -> {shown(value.normalised)}"
            # Of a long text, the words that cost the most say the most.
            costly = sorted(value.words, key=lambda word: word.weight * (word.credit - 1))
            for word in value.words if len(costly) <= SHOWN_WORDS else costly[:SHOWN_WORDS]:
                found = f"{word.credit:.2f} as {shown(word.found_as)}" if word.credit else "not found"
                yield f"        {shown(word.text):<18} weight {word.weight:.2f}  {found}"
            if len(costly) > SHOWN_WORDS:
                yield f"        and {len(costly) - SHOWN_WORDS:,} more words"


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
        verdict = "matched" if self.matched else "not matched"
        confidence = "" if self.confidence is None else f", confidence {self.confidence:.3f}"
        lines = [f"{shown(self.left)} and {shown(self.right)}: {verdict}; similarity {self.similarity:.3f}{confidence}"]
        lines += filter(None, [self.note, self.why])
        for index, cause in enumerate(self.causes):
            lines += [
                f"{'also' if index else 'lost'} at {cause.stage}: {cause.reason}",
                f"  to keep it: {cause.remedy}",
            ]
        return "\n".join([*lines, "", *(line for column in self.columns for line in column.lines())])


def shown(value: object) -> str:
    """Quoted, so that a value cannot pass for part of the explanation or steer a terminal."""
    text = repr(value)
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[: SHOWN_CHARACTERS - 3]}..."
