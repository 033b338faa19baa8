"""Seeded labelled sets of any size, from made-up words with Zipf frequencies."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator

from benchmarks.labelled import about, tables
from fuzzyspark.errors import DataError, suggestion

PERSON = ["first_name", "last_name", "street", "city", "zip", "born", "phone"]
SYLLABLES = [a + b + c for a in [*"bcdfghjklmnprstvwz", "br", "ch", "st"] for b in "aeiou" for c in ["", *"lnrs"]]
SHORT = {"Street": "St", "Road": "Rd", "Avenue": "Ave", "Limited": "Ltd", "Incorporated": "Inc", "Company": "Co"}
STREET_TYPES, LEGAL_FORMS = np.array(list(SHORT), dtype=object).reshape(2, 3)


def words(rng: Generator, size: int, count: int) -> np.ndarray:
    """`count` draws from a new vocabulary of `size` words."""
    first, second, third = rng.choice(np.array(SYLLABLES, dtype=object), (3, size))
    vocabulary = pd.Series(first + second + np.where(rng.random(size) < 0.5, third, "")).str.title()
    weights = 1 / (np.arange(size) + 10)
    return rng.choice(vocabulary.to_numpy(dtype=object), count, p=weights / weights.sum())


def numbers(rng: Generator, low: int, high: int, count: int) -> np.ndarray:
    return rng.choice(np.arange(low, high).astype(str).astype(object), count)


def persons(rng: Generator, count: int) -> pd.DataFrame:
    """Different people, many of whom share a surname and an address."""
    street = numbers(rng, 1, 2000, count) + " " + words(rng, 20_000, count) + " " + rng.choice(STREET_TYPES, count)
    city = words(rng, 10_000, count)
    code = (10_000 + pd.factorize(city)[0] * 8 + rng.integers(0, 8, count)).astype(str)
    homes = pd.DataFrame({"last_name": words(rng, 100_000, count), "street": street, "city": city, "zip": code})
    table = homes.iloc[np.cumsum(rng.random(count) < 0.6).clip(max=count - 1)].reset_index(drop=True)
    days = np.arange("1935-01-01", "2007-01-01", dtype="datetime64[D]").astype(str).astype(object)
    phone = numbers(rng, 200, 990, count) + "-" + numbers(rng, 200, 999, count) + "-" + numbers(rng, 1000, 9999, count)
    return table.assign(first_name=words(rng, 5000, count), born=rng.choice(days, count), phone=phone)[PERSON]


def firms(rng: Generator, count: int) -> pd.DataFrame:
    drawn = 2 * count  # enough to leave `count` once repeats are gone
    third = np.where(rng.random(drawn) < 0.6, " " + words(rng, 2000, drawn), "")
    names = pd.unique(words(rng, 200_000, drawn) + " " + words(rng, 20_000, drawn) + third)[:count]
    return pd.DataFrame({"name": names + " " + rng.choice(LEGAL_FORMS, count)})


def dirty(rng: Generator, clean: pd.DataFrame) -> pd.DataFrame:
    """The same rows as someone else might have typed them."""

    def typo(text: str) -> str:
        i = int(rng.random() * (len(text) - 1))
        new = rng.choice(list("0123456789" if text[i].isdigit() else "aeioulnrst"))
        edits = [text[i + 1], new + text[i + 1], new + text[i : i + 2], text[i + 1] + text[i]]
        return text[:i] + edits[int(rng.random() * 4)] + text[i + 2 :]

    def shorten(text: str) -> str:
        return " ".join(SHORT.get(word, word) for word in text.replace("-", "").split())

    def rotate(text: str) -> str:
        head, _, tail = text.partition(" ")
        return f"{tail} {head}".strip()

    table, lone = clean.copy(), clean.shape[1] == 1
    faults: list[tuple[Callable[[str], str], float]] = [(shorten, 0.4), (rotate, 0.08), (typo, 0.6 if lone else 0.15)]
    for column in table:
        values = table[column].to_numpy(dtype=object, copy=True)
        for fault, share in [*faults, (str.upper, 0.2)]:
            hit = rng.random(len(values)) < share
            values[hit] = [fault(value) for value in values[hit]]
        if not lone:  # a move, a marriage, a new phone
            values = np.where(rng.random(len(values)) < 0.04, rng.permutation(values), values)
        table[column] = values
    return table


def save(rng: Generator, table: pd.DataFrame, path: Path, **labels: np.ndarray) -> pd.Series:
    """Blank some values, shuffle, number and write the rows. Returns their ids, under the table's own index."""
    if table.shape[1] > 1:
        table = table.mask(rng.random(table.shape) < 0.06)
    table = table.assign(**labels).iloc[rng.permutation(len(table))]
    table.insert(0, "id", np.arange(len(table)).astype(str))
    table.to_parquet(path, index=False, row_group_size=100_000)
    return table["id"]


def generate(kind: str, rows: int, seed: int, folder: Path) -> Path:
    """Write `rows` people to group, or `rows` customers or companies and half as many to look up, 30% in vain."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "people":
        entity = np.repeat(np.arange(rows), rng.choice([1, 2, 3, 5, 13], rows, p=[0.7, 0.18, 0.08, 0.035, 0.005]))[
            :rows
        ]
        clean = persons(rng, entity[-1] + 1).iloc[entity]
        repeat = clean.index.duplicated()
        table = pd.concat([clean[~repeat], dirty(rng, clean[repeat])])
        save(rng, table, folder / "rows.parquet", entity=table.index.to_numpy())
    else:
        absent = rows * 15 // 100
        clean = (firms if kind == "companies" else persons)(rng, rows + absent)
        clean = clean.iloc[rng.permutation(len(clean))]
        ids = {
            "reference_id": save(rng, clean.iloc[absent:], folder / "reference.parquet"),
            "input_id": save(rng, dirty(rng, clean.iloc[: max(rows // 2, 1)]), folder / "input.parquet"),
        }
        pd.concat(ids, axis=1, join="inner").to_parquet(folder / "truth.parquet", index=False)
    task = "group" if kind == "people" else "lookup"
    (folder / "about.json").write_text(json.dumps({"task": task, "columns": list(clean), "seed": seed}))
    return folder


def skew(source: Path, column: str, folder: Path) -> Path:
    """Copy a grouping set, giving every row of a third of its entities the same value in `column`."""
    details = about(source)
    if details["task"] != "group":
        raise DataError(f"{source.name} is a lookup set; skew needs a grouping set")
    if column not in details["columns"]:
        raise DataError(f"{source.name} has no column {column!r}; {suggestion(column, details['columns'])}")
    table = pd.read_parquet(source / "rows.parquet")
    counts = table[column].value_counts()
    # Not the commonest value, which may be a placeholder that a matcher ignores.
    table.loc[pd.factorize(table["entity"])[0] % 3 == 0, column] = counts.index[min(10, len(counts) - 1)]
    folder.mkdir(parents=True, exist_ok=True)
    table.to_parquet(folder / "rows.parquet", index=False, row_group_size=100_000)
    (folder / "about.json").write_text(json.dumps(details))
    return folder


def widened(source: Path, size: int, folder: Path) -> Path:
    """Copy a set, giving each row of each table a column of `size` random letters, which is not matched on."""
    shutil.copytree(source, folder, dirs_exist_ok=True)
    rng = np.random.default_rng(0)
    for original, copy in zip(tables(source), tables(folder), strict=True):
        rows = pq.ParquetFile(original)
        schema = rows.schema_arrow.append(pa.field("notes", pa.string())).remove_metadata()
        with pq.ParquetWriter(copy, schema) as writer:
            for batch in rows.iter_batches(10_000):
                notes = rng.integers(ord("a"), ord("z"), (len(batch), size), np.uint8).view(f"S{size}").ravel()
                writer.write_table(pa.table([*batch.columns, pa.array(notes).cast(pa.string())], schema=schema))
    return folder
