"""Keys that fit the 32-bit columns of a package's own table."""

import pandas as pd
import pytest

import fuzzyspark as fs

NAMES = ["Marigold Bakery", "Marigold Bakery", "Marigold Bakkery", None, "", *(f"Shop {n}{n}x{n}" for n in range(40))]
ROWS = pd.DataFrame({"name": NAMES, "id": range(len(NAMES))})


def test_the_keys_count_the_rows_whatever_their_order_and_the_shards():
    numbered = fs.group(ROWS, on="name", threshold=0.8, consecutive_keys=True)
    assert sorted(numbered["_key_in"]) == list(range(1, len(ROWS) + 1))
    shuffled = fs.group(ROWS.sample(frac=1, random_state=1), on="name", threshold=0.8, consecutive_keys=True, shards=5)
    assert shuffled.sort_index().equals(numbered)
    plain = fs.group(ROWS, on="name", threshold=0.8)
    assert (
        plain["_key_out"]
        .map(dict(zip(plain["_key_in"], numbered["_key_in"], strict=True)))
        .equals(numbered["_key_out"])
    )
    assert numbered["_key_out"][:3].nunique() == 1


@pytest.mark.parametrize("option", [{"key": "id"}, {"decisions": [(1, 2, "same")]}])
def test_numbers_that_shift_cannot_name_rows(option):
    with pytest.raises(fs.ConfigError, match="consecutive_keys"):
        fs.group(ROWS, on="name", consecutive_keys=True, **option)
