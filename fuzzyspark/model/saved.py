"""Read a saved model of this release or an earlier one, and check that it is whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from fuzzyspark.columns import PLAIN, Reading
from fuzzyspark.errors import ConfigError
from fuzzyspark.model.competition import COMPETITION_FEATURES
from fuzzyspark.model.features import COLUMN_FEATURES, FEATURES
from fuzzyspark.model.weights import Network, Weights

FORMAT = 2
RETIRED = {"reordered"}  # features that some saved models name, and that no longer count


@dataclass(frozen=True)
class Lesson:
    """What people's answers did to a model, measured on the sample that it was fitted on."""

    answers: int
    judged: int  # sampled pairs or, in a lookup, input records
    moved_in: int  # of those, how many became matches
    moved_out: int
    doubt: float  # the standard error of the boundary, in log odds
    precision: float  # expected, of the matches that are not equal after normalising
    precision_low: float  # a 95% interval, for the doubt that is left about the boundary
    precision_high: float


def fields_of(stored: Mapping[str, Any]) -> dict[str, Any]:
    try:
        if stored["format"] > FORMAT:
            raise ConfigError(
                f"the model has format {stored['format']}, but this release reads {FORMAT}; upgrade fuzzyspark"
            )
        return _fields(_from_format_1(stored) if stored["format"] == 1 else stored)
    except ConfigError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ConfigError(f"this is not a whole model ({error!r}); use a file written by Model.save") from None


def network_of(stored: Mapping[str, Any]) -> Network:
    return Network(*(tuple(_checked(unit, FEATURES) for unit in stored[name]) for name in ("bonuses", "penalties")))


def _from_format_1(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    """It had the two weighted sums alone, and read every column as plain words."""
    readings = [vars(PLAIN)] * len(stored["columns"])
    return {**stored, "readings": readings, "frequent_words": {}, "lesson": None, "network": vars(Network())}


def _fields(stored: Mapping[str, Any]) -> dict[str, Any]:
    columns = tuple(stored["columns"])
    if not len(columns) == len(stored["user_weights"]) == len(stored["readings"]):
        raise ValueError("each column needs one weight and one reading")
    if unknown := {*stored["column_scores"], *stored["frequent_words"]} - {*columns}:
        raise ValueError(f"{min(unknown)} is not one of its columns")
    return {
        "task": stored["task"],
        "columns": columns,
        "user_weights": tuple(map(float, stored["user_weights"])),
        "readings": tuple(reading and Reading.from_dict(reading) for reading in stored["readings"]),
        "score": _checked(stored["score"], [*FEATURES, "network"]),
        "decision": _checked(stored["decision"], FEATURES + COMPETITION_FEATURES, required=["score"]),
        "column_scores": {name: _checked(own, COLUMN_FEATURES) for name, own in stored["column_scores"].items()},
        "frequent_words": {name: _checked(words, words) for name, words in stored["frequent_words"].items()},
        "veto": float(stored.get("veto", 0)),
        "leniency": float(stored.get("leniency", 0)),
        "note": stored["note"],
        "lesson": stored["lesson"] and Lesson(**stored["lesson"]),
        "network": network_of(stored["network"]),
    }


def _checked(weights: Weights, known: Sequence[str], required: Sequence[str] = ()) -> Weights:
    weights = {name: weight for name, weight in weights.items() if name in known or name not in RETIRED}
    for name in [*weights, *required]:
        if name not in known or not isfinite(weights[name]):
            raise ValueError(f"{name} is not a feature with a finite weight")
    return weights
