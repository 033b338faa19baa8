"""The array kernels against slow and obvious Python."""

import random
import re
from itertools import groupby

import numpy as np
import pyarrow as pa
import pytest
from rapidfuzz.distance import OSA

import fuzzyspark as fs
from fuzzyspark import arrays
from fuzzyspark.api.arguments import checked_spec
from fuzzyspark.comparators.relations import are_opposites
from fuzzyspark.text.folding import folding
from fuzzyspark.text.normalise import normalise, normalise_exact
from fuzzyspark.text.records import Spec, _distinct, make_records
from fuzzyspark.text.rewriting import MANY_VALUES, Rewriter
from fuzzyspark.text.spelling import Speller
from fuzzyspark.text.tokens import Tokens

PLAIN = fs.Fuzzy("value")
ODD = [*"aAbZ  0017..,-'_+$\t\n\x00\x1fé\u0301ßİﬁＡ１ｶカか東京й😀™\u200b\u00a0½", "N/A", "00:00:00", "2020", "/"]


def odd_values(seed, count=400, pieces=ODD):
    rng = random.Random(seed)
    return [None, "", *("".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(count))]


def words(value, column=PLAIN, delimiters=None):
    return normalise(pa.array([value], pa.string()), column, delimiters)[0].as_py()


def slowly(value):
    """For values with no digits, and that are no placeholders."""
    split = (value or "").replace("\x1f", " ").translate(folding(PLAIN, None)).split(" ")
    runs = groupby(filter(None, split), key=lambda word: len(word.encode()) == 1)
    return " ".join(("" if initials else " ").join(run) for initials, run in runs)


def test_words_agree_with_plain_python():
    values = odd_values(0, 2_000, [piece for piece in ODD if not re.search(r"[\d½N]", piece)])
    assert normalise(pa.array(values), PLAIN).to_pylist() == list(map(slowly, values))


def test_numbers_agree_with_plain_python():
    rng = random.Random(1)
    numbers = [
        ".".join("".join(rng.choices("0012", k=rng.randint(1, 4))) for _ in range(rng.randint(1, 2)))
        for _ in range(500)
    ]
    found = normalise(pa.array([f"lot {number} east" for number in numbers]), PLAIN).to_pylist()
    assert found == [f"lot {float(number):.4f}".rstrip("0").rstrip(".") + " east" for number in numbers]


@pytest.mark.parametrize("delimiters", [None, "", " ,"])
@pytest.mark.parametrize(
    "column", [PLAIN, fs.Fuzzy("value", ignore_case=False, ignore_symbols=False, ignore_width=False, numerals="both")]
)
def test_a_value_does_not_depend_on_its_neighbours(column, delimiters):
    values, spec = odd_values(2, 150), Spec((column,), delimiters, {"a": "b z", "17": ""})
    together = make_records([pa.array(["x", *values])[1:]], spec)
    together["text"].validate(full=True)
    for index, value in enumerate(values):
        alone = make_records([pa.array([value], pa.string())], spec)
        assert all(alone[name][0] == together[name][index] for name in alone), value
        assert not re.search("^ |  | \x1f|\x1f.", alone["text"][0].as_py()), value


@pytest.mark.parametrize(
    ("flag", "left", "right"),
    [
        ("ignore_case", "Straße", "STRASSE"),
        ("ignore_accents", "Łódź", "Lodz"),
        ("ignore_symbols", "a+b$c", "abc"),
        ("ignore_kana", "トウキョウ", "とうきょう"),
        ("ignore_width", "ＡＢＣ１２", "ABC12"),
        ("ignore_width", "ｶﾞｽ", "ガス"),
    ],
)
def test_each_comparison_flag(flag, left, right):
    for ignored in (True, False):
        assert (
            words(left, fs.Fuzzy("v", **{flag: ignored})) == words(right, fs.Fuzzy("v", **{flag: ignored}))
        ) == ignored
        exact = normalise_exact(pa.array([left, right]), fs.Exact("v", **{flag: ignored}))
        assert (exact[0] == exact[1]) == ignored


def test_composed_and_decomposed_accents_are_equal_even_when_accents_count():
    column = fs.Fuzzy("v", ignore_accents=False)
    assert words("Jos\u00e9", column) == words("Jose\u0301", column)


@pytest.mark.parametrize(
    "spellings",
    [
        ["2020-07-03", "2020-7-3", "3/7/2020", "2020-07-03 00:00:00"],
        ["(202) 555-0134", "202.555.0134", "2025550134"],
        ["12.50", "12.5", "012.500"],
        ["$1,005.50", "1005.5"],
        ["1,000,000 units", "1000000 units"],
        ["rows 1,2005,30", "rows 1 2005 30"],
        ["R.T.V. Ltd", "RTV, ltd."],
        [None, "", " \t", "N/A", "unknown", "---", "000-000-0000"],
    ],
)
def test_spellings_of_one_value(spellings):
    assert len(set(map(words, spellings))) == 1


def test_delimiters():
    assert words("ab-cd ef") == "ab cd ef"
    assert words("ab-cd ef", delimiters=" ") == "abcd ef"
    assert words("ab-cd ef", delimiters="-") == "ab cdef"
    assert words("abxcd", delimiters="x") == "ab cd"
    assert words("ab·cd§ef", delimiters="§") == "abcd ef"
    assert words("ab，cdXef", delimiters="，X") == "ab cd ef"
    assert words("東京都", delimiters=",") == words("東京都")


@pytest.mark.parametrize(
    ("numerals", "left", "right", "equal"),
    [
        ("leading", "12 Tansy Close 4", "012 Tansey Cl 5", True),
        ("leading", "12 Tansy Close", "14 Tansy Close", False),
        ("leading", "12 Tansy Close", "Tansy Close", False),
        ("leading", "0 Tansy Close", "Tansy Close", False),
        ("leading", "#12 Tansy\nClose", "１２ Tansy", True),
        ("trailing", "4 Depot 10", "5 Depot #10.", True),
        ("trailing", "Depot 10", "Depot 100", False),
        ("trailing", "Depot 101", "Depot 1", False),
        ("trailing", "Depot 0", "Depot", False),
        ("both", "1 Depot 2", "1 Depo 2", True),
        ("both", "1 Depot 2", "2 Depot 1", False),
        ("neither", "1 Depot 2", "3 Depot 4", True),
    ],
)
def test_significant_numerals(numerals, left, right, equal):
    exact_key = make_records([pa.array([left, right])], Spec((fs.Fuzzy("v", numerals=numerals),)))["exact_key"]
    assert (exact_key[0] == exact_key[1]) == equal


def test_exact_columns_keep_what_fuzzy_ones_drop():
    values = ["007", "7", "N/A", "", "a-b", "ab", "a b", "1.50", "1.5"]
    assert len(set(normalise_exact(pa.array(values), fs.Exact("v")).to_pylist())) == len(values)


@pytest.mark.parametrize(("seed", "count"), [(0, 300), (1, 300), (2, MANY_VALUES)])
def test_synonyms_agree_with_plain_python(seed, count):
    rng, table = random.Random(seed), {"aa": "x", "bb cc": "y z", "bb cc dd": "aa", "dd": "", "cc cc": "w"}
    values = [" ".join(rng.choices(["aa", "bb", "cc", "dd", "aab"], k=rng.randrange(8))) for _ in range(count)]
    pattern = rf"\b({'|'.join(sorted(table, key=len, reverse=True))})\b"
    expected = [" ".join(re.sub(pattern, lambda match: table[match[0]], value).split()) for value in values]
    assert Rewriter(table)(pa.array(values, pa.large_string())).to_pylist() == expected


@pytest.mark.parametrize(
    "synonyms",
    [
        {"Str": "St", "St": "Street"},
        {"Str": "St.", "ST": "Street"},
        {"St": "Street", "Street": "Str", "Str": "St"},
        {"st": "Street", "St.": "Str"},
    ],
)
def test_synonyms_hold_through_chains_circles_and_spellings(synonyms):
    spec = checked_spec("v", None, synonyms)
    assert len(set(spec.words(pa.array(["High St", "High Str", "High Street"]), PLAIN).to_pylist())) == 1


def test_a_synonym_can_leave_a_word_out():
    spec = checked_spec("v", None, {"Ltd": "", "Limited": "Ltd"})
    assert spec.words(pa.array(["Acme Limited UK", "Ltd"]), PLAIN).to_pylist() == ["acme uk", ""]


def test_tokens_agree_with_splitting():
    spec = Spec((fs.Fuzzy("a"), fs.Fuzzy("b")))
    texts = make_records([pa.array(odd_values(seed)) for seed in (3, 4)], spec)["text"]
    cells = [cell for text in texts.to_pylist() for cell in text.split("\x1f")[:-1]]
    expected = [(index, word) for index, cell in enumerate(cells) for word in cell.split(" ") if word]
    tokens = Tokens(texts, 2)
    assert list(zip(tokens.cell, tokens.words(np.arange(len(tokens.cell))), strict=True)) == expected
    assert list(tokens.letters) == [len(word) for _, word in expected]
    assert list(tokens.digits) == [len(re.findall("[0-9]", word)) for _, word in expected]
    assert list(tokens.values(np.arange(len(cells)))) == [cell.replace(" ", "") for cell in cells]


def test_hashes_are_equal_just_when_strings_are():
    values = [value * repeat for value in odd_values(5, 500, "abé")[1:] for repeat in (1, 3)]
    hashes = arrays.hash_strings(pa.array(values))
    assert len(set(hashes)) == len(set(values)) == len(set(zip(values, hashes, strict=True)))


def test_a_hash_does_not_depend_on_how_many_long_strings_are_beside_it():
    values = pa.array([value * repeat for value in odd_values(6, 700, "abé")[1:] for repeat in (3, 40)])
    few_at_a_time = [arrays.hash_strings(values[start : start + 50]) for start in range(0, len(values), 50)]
    assert np.array_equal(arrays.hash_strings(values), np.concatenate(few_at_a_time))


def test_a_null_has_no_bytes_even_where_arrow_keeps_some():
    _, offsets, data = pa.array(["ab", "cd", "ef"]).buffers()
    values = pa.Array.from_buffers(pa.string(), 3, [pa.py_buffer(bytes([0b101])), offsets, data])
    data, offsets = arrays.flat(values)
    assert (data.tobytes(), list(offsets)) == (b"abef", [0, 2, 2, 4])


@pytest.mark.parametrize(("count", "among_count"), [(20_000, 20_000), (300, 20_000), (20_000, 3)])
def test_searching_agrees_with_a_dictionary(count, among_count):
    random = np.random.default_rng(count)
    values, among = (arrays.mix(random.integers(0, 30_000, size)) for size in (count, among_count))
    first = {value: at for at, value in reversed(list(enumerate(among.tolist())))}
    assert arrays.find(values, among).tolist() == [first.get(value, -1) for value in values.tolist()]
    assert arrays.first_seen(among).tolist() == [first[value] for value in among.tolist()]


@pytest.mark.parametrize("kind", [np.int64, np.uint64])
def test_ordering_goes_by_every_bit(kind):
    high, low, other = np.random.default_rng(0).integers(0, 16, (3, 5_000), np.uint64)
    key = (high << np.uint64(60) | low).view(kind)
    assert np.array_equal(arrays.order_by(key), np.argsort(key, kind="stable"))
    assert np.array_equal(arrays.order_by(key, other), np.lexsort([other, key]))


@pytest.mark.parametrize("size", [0, 1, 200, 400])
def test_array_idioms(size):
    key, other = np.random.default_rng(size).integers(0, 6, (2, size))
    runs = [list(positions) for _, positions in groupby(range(size), key=key.__getitem__)]
    assert list(zip(*arrays.runs(key), strict=True)) == [(run[0], len(run)) for run in runs]
    assert list(arrays.rank_in_run(key)) == [at - run[0] for run in runs for at in run]
    assert list(arrays.run_maximum(key, other)) == [other[run].max() for run in runs for _ in run]
    assert list(arrays.sum_before(key, other)) == [other[run[0] : at].sum() for run in runs for at in run]
    assert list(zip(*arrays.ranges(key, other), strict=True)) == [
        (i, key[i] + j) for i in range(size) for j in range(other[i])
    ]
    assert list(arrays.find(key + 2, other)) == [list(other).index(k) if k in other else -1 for k in key + 2]
    order = arrays.order_by(key, other)
    assert list(zip(key[order], other[order], strict=True)) == sorted(zip(key, other, strict=True))
    assert [at for part in arrays.chunks(key, 10) for at in range(size)[part]] == list(range(size))
    assert list(arrays.popcount(arrays.mix(key))) == [int(value).bit_count() for value in arrays.mix(key)]


@pytest.mark.parametrize("spread", [1, 2**40, 2**62])
@pytest.mark.parametrize("tiebreaks", [0, 2])
def test_ordering_is_stable_where_keys_differ_in_their_last_bits(spread, tiebreaks):
    high, low, *others = np.random.default_rng(0).integers(-1, 2, (2 + tiebreaks, 500))
    assert (arrays.order_by(high * spread + low, *others) == np.lexsort([*reversed(others), high * spread + low])).all()


def test_tokens_run_together_as_the_word_that_they_spell_however_often_they_are_asked():
    tokens = Tokens(pa.array(["the new york stock exchange\x1f"]), 1)
    wanted = arrays.hash_strings(pa.array(["newyorkstock", "yorkstockexchange"]))
    assert all((tokens.run_together(np.array([1, 2]), 3) == wanted).all() for _ in range(4))


@pytest.mark.parametrize("kind", ["text", "organisation", "address"])
def test_a_value_is_prepared_alike_among_few_and_among_many(kind):
    words = ["hauptstr", "strasse", "1st", "500g", "twenty one", "limited", "apartment", "new york", "oak", "é"]
    rng, column = random.Random(0), fs.Fuzzy("v", kind=kind)
    values = pa.array([" ".join(rng.choices(words, k=5)) for _ in range(2 * MANY_VALUES)])
    spec = Spec((column,))
    few = [spec.words(values[start : start + 1000], column) for start in range(0, len(values), 1000)]
    assert spec.words(values, column).to_pylist() == pa.concat_arrays(few).to_pylist()


def test_values_whose_hashes_collide_stay_apart():
    values = pa.array(["ab", "ab\0", "ab"])
    assert len(set(arrays.hash_strings(values))) == 1
    once, which, _ = _distinct(values)
    assert once.take(which).to_pylist() == values.to_pylist()


@pytest.mark.parametrize("count", [50, 5_000])
def test_the_head_of_a_span_is_its_first_eight_bytes(count):
    rng = np.random.default_rng(0)
    data = rng.integers(0, 256, 100, np.uint8)
    starts, ends = np.sort(rng.integers(0, 101, (2, count)), axis=0)
    expected = [
        int.from_bytes(data[start:end][:8].tobytes(), "little") for start, end in zip(starts, ends, strict=True)
    ]
    assert arrays.Bytes(data).head(starts, ends - starts).tolist() == expected


def test_corrections_are_the_commonest_known_words_one_edit_away():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcde", k=rng.randrange(3, 6))) for _ in range(1200)]
    known, asked = list(dict.fromkeys(words[:900])), words[900:]
    theirs, ours = (Tokens(pa.array([" ".join(each) + "\x1f"]), 1) for each in (known, asked))
    close = [[at for at, other in enumerate(known) if OSA.distance(word, other) == 1] for word in asked]
    found = Speller(theirs).corrections(ours, np.arange(len(asked)), 4)
    assert list(zip(*found, strict=True)) == [(word, at) for word, several in enumerate(close) for at in several[:4]]


def test_a_prefix_makes_opposites_only_of_a_word_that_it_stands_before():
    assert are_opposites("social", "antisocial") and not are_opposites("avanti", "anti")
