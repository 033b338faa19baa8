"""Arrow parses the regular blocks of JSON Lines, and must do just what the standard library does."""

import pytest

from fuzzyspark import io
from fuzzyspark.errors import DataError
from fuzzyspark.io import json_lines

REGULAR = '{"name": "Ann \\u00e9 2020-01-01", "age": 31, "member": true, "note": null}\n'


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "_FIRST_BLOCK", 200)
    monkeypatch.setattr(json_lines, "_BLOCK", 400)
    return tmp_path / "in.jsonl"


def outcome(path):
    try:
        table = io.read(None, io.Source(path=str(path)))
    except DataError as error:
        return str(error)
    return table.schema, repr(table.to_pylist())


@pytest.mark.parametrize(
    "line",
    [
        "",
        "{}",
        "null",
        '{"name": "2020-01-01T00:00:00", "note": "first"}\r',
        '{"name": 5}',
        '{"age": "5"}',
        '{"age": 1.0}',
        '{"age": 1e2}',
        '{"age": 0.1234567890123456789}',
        '{"age": NaN}',
        '{"age": 007}',
        '{"age": 9223372036854775808}',
        '{"age": 9007199254740993}\n' + REGULAR * 20 + '{"age": 0.5}',
        '{"member": 1}',
        '{"note": {"a": 1}}',
        '{"other": null}',
        '{"name": "Ann", "name": "Bob"}',
        '{"name": null, "name": "Bob"}',
        '{"name": "Ann"}{"name": "Bob"}',
        '{"name":\n"Ann"}{"name": "Bob"}',
        '{"name":\r"Ann"}',
        '{"name": "Ann",}',
        '{"name": "\\ud800"}',
        '{"name": "\\udc00"}',
        '{"name": "a\\u0000b"}',
        '{"name": "a\tb"}',
        '\0{"name": "Ann"}',
    ],
)
def test_a_line_among_regular_ones_is_read_alike_by_both_parsers(line, path, monkeypatch):
    path.write_bytes((REGULAR * 20 + line + "\n" + REGULAR * 20).encode())
    found = outcome(path)
    monkeypatch.setattr(json_lines._Block, "as_table", lambda block, schema: None)
    assert found == outcome(path)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_first_of_many_regular_blocks_goes_through_python(ending, path, monkeypatch):
    path.write_bytes((REGULAR * 100).strip().replace("\n", ending).encode())
    parsed, starts = json_lines.parsed, []
    monkeypatch.setattr(json_lines, "parsed", lambda *args: starts.append(args[-1]) or parsed(*args))
    assert len(io.read(None, io.Source(path=str(path)))) == 100
    assert starts == [1]


def test_a_whole_minus_zero_is_zero_among_fractions(path):
    path.write_bytes(b'{"age": 0.5}\n{"age": -0}\n')
    assert outcome(path)[1] == "[{'age': 0.5}, {'age': 0.0}]"


@pytest.mark.parametrize("before", range(1, 7))
def test_a_byte_order_mark_inside_a_file_is_refused_wherever_a_block_starts(before, path):
    path.write_bytes((REGULAR * before + "\ufeff" + REGULAR).encode())
    assert f"cannot read line {before + 1} " in outcome(path)
