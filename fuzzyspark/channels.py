"""The tables that the steps of the pipeline send each other.

A row is a user's row, known by its number. A record is all the rows that normalise alike, known by a 63-bit id. The
left table is the input and the right one the reference. A grouping has only a left table, and looks it up in itself.
"""

import pyarrow as pa

from fuzzyspark.engine.flow import Channel

ID = NUMBER = pa.int64()
HASH, TEXT, SCORE = pa.uint64(), pa.large_string(), pa.float64()
COLUMN_SCORES = "column_scores"  # a struct with the similarity of each fuzzy column
_RECORD = {"id": ID, "text": TEXT, "exact_key": HASH, "copies": NUMBER}
_PAIR = {"left": ID, "right": ID}
_SCORES = {"similarity": None, COLUMN_SCORES: None}
RECORD_COLUMNS = list(_RECORD)


class Side:
    """The channels that each of the two tables has."""

    def __init__(self, name: str) -> None:
        self.name = name
        # The user's rows, packed.
        self.rows = Channel(name, row=NUMBER, content=NUMBER)
        self.normalised = Channel(
            f"{name}_normalised", row=NUMBER, hash=ID, text=TEXT, exact_key=HASH, blank=pa.bool_(), typed=HASH
        )
        # For consecutive keys: how many normalised rows the sender gave to the shards before the receiver.
        self.rows_before = Channel(f"{name}_rows_before", count=NUMBER)
        # The user's keys as text, and an example of those that repeat or are null.
        self.keys = Channel(f"{name}_keys", key=None, hash=ID)
        self.bad_keys = Channel(f"{name}_bad_keys", key=None, hash_count=NUMBER)
        # In id order. `row` and `key_in` are those of the record's preferred row.
        self.records = Channel(f"{name}_records", **_RECORD, row=NUMBER, key_in=NUMBER)
        # Each row's record, or -1 if it is blank. By `position`, a record's preferred row comes first.
        self.members = Channel(f"{name}_members", id=ID, row=NUMBER, key_in=NUMBER, typed=HASH, position=pa.int32())
        # The record of each row that a decision names.
        self.pins = Channel(f"{name}_pins", pin=NUMBER, id=ID)
        # The inverted index: a row for each blocking key of each record, with the record's sketch.
        self.postings = Channel(f"{name}_postings", key=HASH, id=ID)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Side) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name.upper()


LEFT, RIGHT = Side("left"), Side("right")

# Records that met in the token join or the cross join, and those that a decision calls the same.
PAIRS = Channel("pairs", **_PAIR, sketch_score=pa.float32())
REQUIRED = Channel("required", **_PAIR)
# The best of those, which are scored in the shard of their left record, and the right records that they name.
CANDIDATES = Channel("candidates", **_PAIR)
PARTNERS = Channel("partners", **_RECORD)

# A lookup's accepted pairs, by input row. Each takes `slots` of its reference record's rows, after `before` others.
MATCHES = Channel("matches", right=ID, row=NUMBER, typed=HASH, before=NUMBER, slots=NUMBER, confidence=SCORE, **_SCORES)
NEAR_MISSES = Channel("near_misses", left=ID, similarity=None, confidence=SCORE)

# A grouping's pairs that are strong enough, the same without their scores, and each record's connected component.
EDGES = Channel("edges", **_PAIR, strength=None)
LINKS = Channel("links", **_PAIR)
LABELS = Channel("labels", id=ID, label=ID)
NODES = Channel("nodes", **_RECORD, label=ID)
# For each record that is not canonical: the id, row and key of its canonical record, and its scores against that.
VERDICTS = Channel("verdicts", id=ID, canonical=ID, other=NUMBER, key_out=NUMBER, **_SCORES)

# For an input row: the `other` row that it matches, or -1, and their scores. These go to where the row lies.
ANSWERS = Channel("answers", row=NUMBER, other=NUMBER, **_SCORES)
# Which shard needs which of those other rows, and the rows themselves.
FETCHES = Channel("fetches", row=NUMBER, target=pa.int32())
FETCHED = Channel("fetched", row=NUMBER)
