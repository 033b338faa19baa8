import csv
import gzip
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzyspark import io
from fuzzyspark.errors import ConfigError, DataError, FuzzySparkError
from fuzzyspark.io import Source, csv_reader

NAMES = ["zip", "name"]
ROWS = [["00123", "Müller, Jo"], ["0045", 'Ann "Red"\nLee']]
CLEAN = 'zip,name\n00123,"Müller, Jo"\n0045,"Ann ""Red""\nLee"\n'
SEMICOLONS = 'zip;name\n00123;Müller, Jo\n0045;"Ann ""Red""\nLee"\n'


def parse(content, wanted=("name",), path="people.csv", **options):
    data = content.encode() if isinstance(content, str) else content
    with TemporaryDirectory() as folder:
        Path(folder, path).write_bytes(data)
        table = io.read(None, Source(path=f"{folder}/{path}", **options), wanted)
    assert "" not in (value for column in table.columns for value in column.to_pylist())
    return table.column_names, [[value or "" for value in row.values()] for row in table.to_pylist()]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", "|"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        "Name\n" + CLEAN,
        "sep=;\n" + SEMICOLONS,
        '"Customers" of March, by name\n\n' + CLEAN,
        "Customers;\n;\n" + SEMICOLONS + ";\n;\n",
        "\n\n" + CLEAN.replace("\n0045", "\n\n   \n,\n0045"),
        'zip,name\r\n00123,"Müller, Jo"\r\n0045,"Ann ""Red""\nLee"\r\n',
        'zip,name\r00123,"Müller, Jo"\r0045,"Ann ""Red""\nLee"\r',
        'zip, name\n00123, "Müller, Jo"\n0045, "Ann ""Red""\nLee"\n',
        'zip,name,\n00123,"Müller, Jo",\n0045,"Ann ""Red""\nLee",\n',
        ',zip,name\n,00123,"Müller, Jo"\n,0045,"Ann ""Red""\nLee"\n',
        CLEAN.replace("zip,name", "zip ,NAME "),
    ],
)
def test_each_way_of_saving_gives_the_clean_rows(content):
    assert parse(content) == (NAMES, ROWS)


@pytest.mark.parametrize("content", [CLEAN, SEMICOLONS, "\n" + SEMICOLONS])
def test_without_wanted_columns_the_first_row_is_the_header(content):
    assert parse(content, ()) == (NAMES, ROWS)


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CLEAN.encode("cp1252"), "--encoding", {"encoding": "windows-1252"}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        ("name,total\n" + CLEAN.replace("zip", ",zip").replace("\n0", "\n,0"), "--header-row", {"header_row": 2}),
        (CLEAN.partition("\n")[2], "no column 'name'", {"header": NAMES}),
    ],
)
def test_a_refusal_names_the_option_that_mends_it(content, message, options):
    with pytest.raises(FuzzySparkError, match=message):
        parse(content)
    assert parse(content, **options) == (NAMES, ROWS)


def test_a_row_of_totals_is_kept_and_pointed_out(caplog):
    assert parse("name,sum\nAnn,1\nTotal,1\n")[1] == [["Ann", "1"], ["Total", "1"]]
    assert "looks like totals" in caplog.text


def test_one_column():
    assert parse("name\nLee, Ann\nKim; Bo\n") == (["name"], [["Lee, Ann"], ["Kim; Bo"]])
    with pytest.raises(DataError, match="--header-row"):
        parse("Customers\n" + SEMICOLONS, ())


def test_a_bad_byte_far_down_is_found():
    with pytest.raises(DataError, match="--encoding"):
        parse(b"name\n" + b"Ann\n" * 100_000 + b"Ren\xe9e\n")


def test_repeated_names():
    content = "name,phone,Phone,phone_2\na,1,2,3\n"
    with pytest.raises(DataError, match=r"'Phone'.*--number-repeats"):
        parse(content)
    assert parse(content, number_repeats=True)[0] == ["name", "phone", "Phone_3", "phone_2"]


def test_short_and_long_rows():
    with pytest.raises(DataError, match=r"row 3 .*--pad-rows"):
        parse("name,city\nAnn,Oslo\nBob\n")
    assert parse("name,city\nBob\n", pad_rows=True)[1] == [["Bob", ""]]
    with pytest.raises(DataError, match=r"row 2 .* column 3"):
        parse("name,city\nLee, Ann,Oslo\n")


def test_an_unclosed_quote_swallows_no_rows():
    content = 'id,name\n1,"Ann\n2,Bob\n3,"Cy" Lee\n'
    with pytest.raises(DataError, match=r"row 2 .*--no-quoted"):
        parse(content)
    assert parse(content, quoted=False)[1] == [["1", '"Ann'], ["2", "Bob"], ["3", '"Cy" Lee']]


def test_values_stay_as_typed():
    values = ["NA", "null", " padded ", "1e5", "C:\\new\\", "#x", "a\0b", '5" nail', "x" * 1_000_000]
    assert parse("name,n\n" + "".join(f"{value},1\n" for value in values))[1] == [[value, "1"] for value in values]


def test_an_unnamed_index_column_is_kept():
    assert parse(",name\n0,Ann\n") == (["_c0", "name"], [["0", "Ann"]])


def test_a_misspelt_column_gets_the_nearest_name_from_under_a_title():
    with pytest.raises(ConfigError, match="did you mean 'name'"):
        parse("Customers\n" + SEMICOLONS, ["nmae"])


def test_empty_files():
    assert parse("zip,name\n") == (NAMES, [])
    with pytest.raises(DataError, match="no header"):
        parse("\n")


def test_gzip():
    packed = gzip.compress(CLEAN.encode())
    assert parse(packed, path="people.csv.gz") == (NAMES, ROWS)
    with pytest.raises(DataError, match="cannot read"):
        parse(packed[:-12], path="people.csv.gz")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.text(',;\t|"\n\r aé\\'), min_size=2, max_size=2)), st.sampled_from(",;\t|"), st.booleans())
def test_whatever_is_written_is_read_back(rows, delimiter, by_name):
    text = StringIO()
    csv.writer(text, delimiter=delimiter).writerows([NAMES, *rows])
    assert parse(text.getvalue(), ["name"] * by_name) == (NAMES, [row for row in rows if "".join(row).strip()])


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=60) | st.text(',;"\n name').map(str.encode))
def test_any_bytes_give_full_rows_or_a_one_line_error(content):
    try:
        names, rows = parse(content, ())
    except FuzzySparkError as error:
        assert "\n" not in str(error)
    else:
        assert all(len(row) == len(names) for row in rows)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text('a, "\n\r', max_size=40), st.integers(1, 40))
def test_any_cut_into_blocks_reads_as_the_standard_librarys_strict_reader(tail, block):
    """The first rows, among which the header is sought, are always in one block."""
    head = "name,n\n" + "x,1\n" * 200
    try:
        rows = [row for row in csv.reader(StringIO(tail, newline=""), strict=True) if "".join(row).strip()]
    except csv.Error:
        rows = None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_reader, "BLOCK_CHARACTERS", block)
        if rows is None or any("".join(row[2:]).strip() for row in rows):
            with pytest.raises(DataError):
                parse(head + tail, pad_rows=True)
        else:
            assert parse(head + tail, pad_rows=True)[1][200:] == [[*row, ""][:2] for row in rows]


def test_a_row_is_numbered_across_blocks_blank_lines_and_line_breaks(monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_CHARACTERS", 100)
    with pytest.raises(DataError, match=r"^row 1002 of"):
        parse("name,n\n" + '"a\nb",1\n\n' * 500 + "short\n")
