"""The ways of naming columns, and their options."""

import json

import pytest

import fuzzyspark as fs
from fuzzyspark.columns import PLAIN, Reading, column_from_dict, parse_on
from fuzzyspark.text.records import Spec

FLAGS = ["ignore_case", "ignore_accents", "ignore_symbols", "ignore_kana", "ignore_width"]


@pytest.mark.parametrize("value", ["false", "", 0, None])
@pytest.mark.parametrize(
    ("column", "option"),
    [*((fs.Fuzzy, flag) for flag in [*FLAGS, "contains", "must_agree"]), *((fs.Exact, flag) for flag in FLAGS)],
)
def test_a_flag_is_true_or_false(column, option, value):
    with pytest.raises(fs.ConfigError, match=f"{option} of 'name' is .*; use True or False"):
        column("name", **{option: value})


@pytest.mark.parametrize("options", [{"kind": "persn"}, {"weight": True}, {"parts": "first"}, {"parts": [1, 2]}])
def test_other_bad_options_are_refused(options):
    with pytest.raises(fs.ConfigError, match=next(iter(options))):
        fs.Fuzzy("name", **options)


@pytest.mark.parametrize(
    ("on", "ours", "theirs"),
    [
        ({("first", "last"): "name"}, ("first", "last"), ("name",)),
        ({"name": ("first", "last")}, ("name",), ("first", "last")),
        ({("first", "last"): fs.Fuzzy("name", weight=2)}, ("first", "last"), ("name",)),
        ([("first", "last")], ("first", "last"), ("first", "last")),
        (fs.Fuzzy("who", "name", parts=["first", "last"]), ("first", "last"), ("name",)),
    ],
)
def test_several_columns_as_one(on, ours, theirs):
    (column,) = parse_on(on)
    assert (column.input_columns, column.reference_columns) == (ours, theirs)


def test_a_settled_spec_survives_json():
    spec = Spec((fs.Fuzzy("a", kind="date", parts=("x", "y")), fs.Exact("b"), fs.Fuzzy("c")), "-", {"st": "street"})
    spec = spec.settled_as([Reading("date", ("month first with /",), ("NA",)), None])
    again = Spec.from_dict(json.loads(json.dumps(spec.to_dict())))
    assert (again, again.readings) == (spec, spec.readings)


def test_a_column_of_format_1_is_read_as_it_was():
    assert column_from_dict({"kind": "fuzzy", "column": "name", "reference": None}).reading == PLAIN
