import datetime
import random
from decimal import Decimal

import pytest
from fuzz_dtsx import EXPRESSIONS, check_expression

from fuzzyspark.ssis.expressions import translate
from fuzzyspark.ssis.locales import Locale
from fuzzyspark.ssis.pipeline import Unsupported
from fuzzyspark.ssis.values import Value, identifier

COLUMNS = {"Name": "STRING", "a`b c": "STRING", "None": "STRING", "n": "INT", "x": "DOUBLE", "72": "INT"}
ROW = ("Anderson", "odd", None, 7, 2.5, 72)
CASES = {
    "1 + 2 * 3 - 4 - 1": 2,
    "n / 2": 3,
    "-n / 2": -3,
    "n / 2.0": Decimal("3.5"),
    "n / x": 2.8,
    "n % 4 * 2": 6,
    "- -n": 7,
    "n - -1": 8,
    "0xFF & ~1 | 1 ^ 3": 254,
    "3000000000L + 1u": 3000000001,
    "1.5e2f": 150.0,
    "#72 + #{72}": 144,
    'Name + " " + [a`b c]': "Anderson odd",
    "Source.Name": "Anderson",
    '"1" + "2"': "12",
    "Name + None": None,
    r'"it\"s \\ \x00e9\xD83D\xDE00\t' + "' ${spark.app.name}\"": "it\"s \\ é😀\t' ${spark.app.name}",
    'Name == "anderson"': False,
    '"a" < "B" && "a" < "A" && "A" < "b" && !("B" <= "a") && "a" >= "a"': True,
    '"é" < "f" && "e" < "é" && "Émile" < "Eva" && "ab" < "abc" && "a z" < "ab"': True,
    '"_x" < "1" && "9" < "a" && "coat" < "co-op" && "co-op" < "cop"': True,
    'None < "a"': None,
    '(DT_DBDATE)"2003-07-05" > "7/4/2003"': True,
    '(DT_WSTR,20)(x * 39220 + 2) + " " + (DT_WSTR,20)4255550123e0': "98052 4255550123",
    '(DT_WSTR,20)(DT_R4)0.1 + " " + (DT_WSTR,20)(-x / 1e7) + " " + (DT_WSTR,20)(2.0 * (DT_R4)n)': "0.1 -0.00000025 14",
    "REPLACENULL(None, x * 2)": "5",
    "n > 5 == TRUE": True,
    "!(n > 5) || n == 7 && false": False,
    '!ISNULL(None) && None == "a"': False,
    'n > 9 ? "big" : n > 5 ? "medium" : "small"': "medium",
    'None == "a" ? 1 : 2': None,
    "(n > 5 ? 7 : 0.5) / 2": Decimal("3.5"),
    '[ISNULL](None) ? "Unknown" : [TRIM](None)': "Unknown",
    'REPLACENULL(None, "-")': "-",
    "ISNULL(NULL(DT_WSTR, 5))": True,
    "(DT_I4)3.57": 4,
    "(DT_I4)TRUE": -1,
    "(DT_WSTR,5)(n > 5)": "True",
    "(DT_WSTR,3)Name": "And",
    '(DT_STR,10,1252)n + "x"': "7x",
    '(DT_NUMERIC,7,3)"40.5"': Decimal("40.500"),
    '(DT_DECIMAL,2)"1.239"': Decimal("1.24"),
    '(DT_DBDATE)"1999-10-11"': datetime.date(1999, 10, 11),
    'FINDSTRING("New York, NY, NY", "NY", 1)': 11,
    'FINDSTRING(Name, "n", 2)': 8,
    'FINDSTRING(Name, "n", 3)': 0,
    'FINDSTRING(Name, "n", 4)': 0,
    'FINDSTRING("aXaXa", "a", n - 4)': 5,
    'FINDSTRING(None, "n", 2)': None,
    r'TOKEN("  a:b]\\c^d", "^ :]\\", 3)': "c",
    'TOKEN("a b", " ", 99)': "",
    'TOKEN(None, " ", 1)': None,
    'TOKENCOUNT("a--b-z", "-")': 3,
    'UPPER(LEFT(Name, 2)) + LOWER(RIGHT(Name, 2)) + SUBSTRING(Name, 3, 2) + REVERSE("ab")': "ANondeba",
    'LTRIM(" a ") + RTRIM(" b ") + REPLICATE("c", 2) + REPLACE(Name, "n", "")': "a  bccAderso",
    'LEN(Name) + CODEPOINT("A") + SIGN(-x) + ABS(-1)': 73,
    "HEX(255)": "FF",
    "CEILING(x) / 2 + FLOOR(x) + ROUND(1.25, 1)": 4.8,
    "POWER(2, 3) + SQUARE(3) + SQRT(4) + LOG(100) + LN(EXP(0))": 21.0,
    'DATEDIFF("yy", (DT_DATE)"2020-12-31", (DT_DATE)"2021-01-01")': 1,
    'DATEDIFF("Hh", (DT_DATE)"2021-01-01 10:59:00", (DT_DATE)"2021-01-01 12:00:00")': 2,
    '(DT_DBDATE)DATEADD("mm", 1, (DT_DBDATE)"2021-01-31")': datetime.date(2021, 2, 28),
    'DATEPART("dw", (DT_DBDATE)"2024-03-03")': 1,
    'YEAR((DT_DBDATE)"2024-03-05") + MONTH((DT_DBDATE)"2024-03-05") + DAY((DT_DBDATE)"2024-03-05")': 2032,
    "YEAR(GETDATE()) > 2000 && YEAR(GETUTCDATE()) > 2000": True,
}
GERMANY = 1031
GERMAN_CASES = {'(DT_R8)"1,25"': 1.25, "(DT_WSTR,9)x": "2,5", '(DT_DBDATE)"7.4.2003"': datetime.date(2003, 4, 7)}


def resolve(kind, name):
    return Value(identifier(name), COLUMNS[name])


def test_spark_gives_what_ssis_documents(spark):
    row = spark.createDataFrame([ROW], ", ".join(f"{identifier(name)} {kind}" for name, kind in COLUMNS.items()))
    values = row.selectExpr([f"{translate(case, resolve).sql} AS c{i}" for i, case in enumerate(CASES)]).first()
    assert dict(zip(CASES, values, strict=True)) == CASES
    values = row.selectExpr([translate(case, resolve, Locale(GERMANY)).sql for case in GERMAN_CASES]).first()
    assert dict(zip(GERMAN_CASES, values, strict=True)) == GERMAN_CASES


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("", "ends too soon"),
        ("1 +", "ends too soon"),
        ("(1", "lacks ')'"),
        ("1 2", "past its end"),
        ('"open', "character 1"),
        ("NOPE(1)", "NOPE is unknown"),
        ("LEN(1, 2)", "2 arguments, not 1"),
        ("(DT_WHAT)1", "'what' is unknown"),
        ("(DT_NUMERIC,50,2)1", "precision 50"),
        ('DATEPART("wk", GETDATE())', "no counterpart"),
        ("(" * 5000 + "1", "nested"),
        ("-" * 5000 + "1", "nested"),
        ("LEN(" * 5000 + "1", "nested"),
        ("1" * 5000, "38 digits"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_translated_is_refused(expression, cause):
    with pytest.raises(Unsupported) as error:
        translate(expression, resolve)
    assert cause in str(error.value)


def test_spliced_expressions_never_crash():
    chance, texts, translated = random.Random(5), [*CASES, *EXPRESSIONS], 0
    for _ in range(3000):
        first, second = chance.choice(texts), chance.choice(texts)
        spliced = first[: chance.randrange(len(first) + 1)] + second[chance.randrange(len(second)) :]
        translated += check_expression(spliced.encode()) is not None
    assert translated > 100
