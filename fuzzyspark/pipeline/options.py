"""A call's settings, as the pipeline takes them."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from fuzzyspark.model.model import Model
from fuzzyspark.resolve.decisions import Decisions
from fuzzyspark.settings import MatchSettings
from fuzzyspark.text.records import Spec

S = TypeVar("S", bound=MatchSettings, covariant=True)


@dataclass(frozen=True)
class Options(Generic[S]):
    """The `settings`, and what has been read or parsed from them. Stages get only the parts that they need."""

    settings: S
    spec: Spec
    model: Model | None = None
    decisions: Decisions = field(default_factory=Decisions)

    @property
    def threshold(self) -> float | None:
        """None for "auto"."""
        return None if isinstance(self.settings.threshold, str) else float(self.settings.threshold)

    @property
    def known_spec(self) -> Spec:
        """With the kinds of value that a given model was fitted on."""
        return self.model.settled(self.spec) if self.model else self.spec

    @property
    def fits_model(self) -> bool:
        return self.model is None and self.threshold is None
