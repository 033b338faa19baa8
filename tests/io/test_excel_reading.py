from datetime import date, datetime, time, timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
import xlsxwriter

from fuzzyspark import io
from fuzzyspark.errors import ConfigError, DataError, LimitError
from fuzzyspark.io import Source, excel_reader

SHEET = "xl/worksheets/sheet1.xml"


def workbook(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(data := BytesIO())
    return data


def edited(data, old, new):
    with ZipFile(data) as before, ZipFile(result := BytesIO(), "w", ZIP_DEFLATED) as after:
        assert old in before.read(SHEET)
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old, new) if name == SHEET else before.read(name))
    return result


def parse(data, wanted=("name",), **options):
    Path("book.xlsx").write_bytes(data.getvalue())
    table = io.read(None, Source(path="book.xlsx", **options), wanted)
    return [table.column_names, *(list(row.values()) for row in table.to_pylist())]


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        ("00123", "@", "00123"),
        (123, "00000", "00123"),
        (1234567, "00000", "1234567"),
        (21340001, "00000\\-0000", "02134-0001"),
        (5035550114.0, "General", "5035550114"),
        (0.1 + 0.2, "General", "0.3"),
        (1e-7, "General", "0.0000001"),
        (-1234.5, "#,##0.00", "-1234.5"),
        (True, "General", "TRUE"),
        ("#N/A", "General", None),
        (5035550114, "dd/mm/yyyy", "5035550114"),
        (-3, "dd/mm/yyyy", "-3"),
        (45323, 'yyyy"年"m"月"d"日"', "2024-02-01"),
        ("a_x000D_\nb", "General", "a\r\nb"),
        (date(2024, 2, 1), "dd/mm/yyyy", "2024-02-01"),
        (datetime(2024, 2, 1, 8, 30), "m/d/yy h:mm", "2024-02-01 08:30:00"),
        (time(8, 30), "h:mm", "08:30:00"),
        (timedelta(hours=37, minutes=30), "[h]:mm", "37:30:00"),
    ],
)
def test_a_cell_reads_as_it_was_typed(value, style, text):
    def restyle(book):
        book["People"]["A2"].number_format = style

    assert parse(workbook(restyle, People=[["name"], [value]])) == [["name"], [text]]


def test_title_margins_and_empty_rows():
    rows = [["Staff list"], [], [None, "id", None, "Name"], [None, 1, None, "Ann"], [], [None, 2]]
    assert parse(workbook(People=rows)) == [["id", "name"], ["1", "Ann"], ["2", None]]


def test_a_value_under_no_header_is_refused():
    with pytest.raises(DataError, match=r"row 2 .* column 3"):
        parse(workbook(People=[["name"], ["Ann", None, "call back"]]))


def test_choosing_a_sheet():
    assert parse(workbook(Notes=[["Read me"]], Empty=[], People=[["name"], ["Ann"]])) == [["name"], ["Ann"]]
    two = workbook(North=[["name"], ["Ann"]], South=[["name"], ["Bob"]])
    assert parse(two, sheet="south") == [["name"], ["Bob"]]
    with pytest.raises(DataError, match=r"'North', 'South'.*--sheet"):
        parse(two)
    with pytest.raises(ConfigError, match="did you mean 'South'"):
        parse(two, sheet="Suoth")


def test_formulas_give_their_stored_results():
    with xlsxwriter.Workbook(data := BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["name", "Ann", "Bob"])
        sheet.write(0, 1, "upper")
        sheet.write_formula(2, 1, "=UPPER(A3)", None, "BOB")
    assert parse(data) == [["name", "upper"], ["Ann", None], ["Bob", "BOB"]]
    assert parse(edited(data, b"<v>BOB</v>", b"<v></v>"))[2] == ["Bob", None]
    with pytest.raises(DataError, match=r"cell A2 .* no stored result"):
        parse(workbook(People=[["name"], ["=1+1"]]))


def test_a_wrong_stored_range_cuts_nothing_off():
    data = edited(workbook(People=[["name", "n"], ["Ann", 1], ["Bob", 2]]), b'ref="A1:B3"', b'ref="A1:A1"')
    assert parse(data) == [["name", "n"], ["Ann", "1"], ["Bob", "2"]]


def test_damaged_and_foreign_files():
    whole = workbook(People=[["name"], ["Ann"]])
    for data in (BytesIO(b"name\nAnn\n"), BytesIO(whole.getvalue()[:-40]), edited(whole, b"</sheetData>", b"")):
        with pytest.raises(DataError, match=r"not a readable \.xlsx"):
            parse(data)


def test_limits(monkeypatch):
    data = workbook(People=[["name"], ["Ann"]])
    with pytest.raises(LimitError, match="1,048,576 rows"):
        parse(edited(data, b'<row r="2"', b'<row r="2000000000"'))
    monkeypatch.setattr(excel_reader, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(LimitError, match="unpacks to 2 MB and the limit is 1 MB"):
        parse(edited(data, b"</sheetData>", b" " * (2 << 20) + b"</sheetData>"))


@pytest.mark.parametrize(
    ("style", "value", "text"), [(31, 45323, "2024-02-01"), (57, 45323, "2024-02-01"), (32, 0.5, "12:00:00")]
)
def test_the_built_in_date_formats_of_east_asia(style, value, text):
    with xlsxwriter.Workbook(data := BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "name")
        sheet.write(1, 0, value, book.add_format({"num_format": style}))
    assert parse(data) == [["name"], [text]]


def test_a_formulas_error_is_no_value_and_the_text_of_one_is_text():
    with xlsxwriter.Workbook(data := BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["name", "#N/A"])
        sheet.write_formula(2, 0, "=1/0", None, "#DIV/0!")
    assert parse(data) == [["name"], ["#N/A"], [None]]


def test_a_strict_workbook():
    def iso_dates(book):
        book.iso_dates = True

    usual = workbook(iso_dates, People=[["name", "born"], ["Ann", date(2024, 2, 1)]])
    with ZipFile(usual) as before, ZipFile(strict := BytesIO(), "w") as after:
        for name in before.namelist():
            part = before.read(name).decode()
            for space in ("spreadsheetml", "officeDocument"):
                part = part.replace(f"schemas.openxmlformats.org/{space}/2006", f"purl.oclc.org/ooxml/{space}")
            after.writestr(name, part.replace("<workbook ", '<workbook conformance="strict" '))
    assert parse(strict) == [["name", "born"], ["Ann", "2024-02-01"]]
