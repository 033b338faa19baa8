"""Labelled sets and cases, run through the matcher's stages without Spark."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import labelled
from fuzzyspark.arrays import find, hash_strings
from fuzzyspark.blocking.budget import Budget
from fuzzyspark.blocking.search import Search
from fuzzyspark.blocking.scoring import Batch, scored, whole
from fuzzyspark.columns import parse_on
from fuzzyspark.comparators.statistics import term_statistics
from fuzzyspark.engine.flow import Parcel
from fuzzyspark.engine.local_flow import LocalFlow
from fuzzyspark.model.fit import fit_grouping, fit_lookup
from fuzzyspark.model.model import Model, Priors
from fuzzyspark.pipeline.group import run_grouping
from fuzzyspark.pipeline.lookup import run_lookup
from fuzzyspark.pipeline.records import Layout
from fuzzyspark.pipeline.samples import first_pairs, first_records
from fuzzyspark.pipeline.steps import Options, candidate_pairs, collapsed, texts_of
from fuzzyspark.resolve.decisions import Rules, among
from fuzzyspark.text.records import Spec


@dataclass
class Example:
    name: str
    task: str
    columns: list[str]
    tables: list[pa.Table]
    truth: np.ndarray  # each row's entity, or rows of (input row, reference row)

    @staticmethod
    def of_folder(folder: Path) -> "Example":
        about, tables = labelled.about(folder), list(map(pq.read_table, labelled.tables(folder)))
        if about["task"] == "group":
            truth = pd.factorize(tables[0]["entity"].to_numpy())[0]
        else:
            pairs = pq.read_table(folder / "truth.parquet")
            sides = zip((pairs["input_id"], pairs["reference_id"]), tables, strict=True)
            truth = np.stack([find(hash_strings(ids), hash_strings(table["id"])) for ids, table in sides], axis=1)
        return Example(folder.name, about["task"], about["columns"], tables, truth)

    @staticmethod
    def of_cases(path: Path) -> list["Example"]:
        examples = []
        for case in json.loads(path.read_bytes()):
            schema = pa.schema([(column, pa.string()) for column in case["columns"]])
            tables = [pa.Table.from_pylist(case[name], schema) for name in labelled.TABLES[case["task"]]]
            pairs = [(row, match) for row, match in enumerate(case["expect"]) if match is not None]
            truth = np.array(case["expect"]) if case["task"] == "group" else np.array(pairs, np.int64).reshape(-1, 2)
            examples.append(Example(case["name"], case["task"], case["columns"], tables, truth))
        return examples

    def __post_init__(self) -> None:
        self.options = Options(Spec(parse_on(self.columns)))
        texts = tuple(f"c{index}" for index in range(len(self.columns)))
        self.layouts = dict.fromkeys(["left", "right"][: len(self.tables)], Layout(texts, typical=self.task == "group"))
        self.rows = LocalFlow()
        for name, table in zip(self.layouts, self.tables, strict=True):
            numbers = dict.fromkeys(["row", "content"], np.arange(len(table)))
            columns = dict(zip(texts, table.select(self.columns).columns, strict=True))
            self.rows += LocalFlow([Parcel(0, name, pa.table(columns | numbers))])
        self.records = collapsed(self.rows, self.options.spec, self.layouts)
        right = list(self.layouts)[-1]
        count = self.records.counts[f"{right}_records"]
        self.statistics = term_statistics(texts_of(first_records(self.records, right)), len(texts), count)
        self.search = Search(self.options.spec, self.statistics, Budget.for_size(count), 1, right)
        self.candidates = candidate_pairs(self.records, self.search, Rules(), exhaustive=False)

    @cached_property
    def pairs(self) -> Batch:
        parts = (self.records + self.candidates).collect("left_records", "candidates", "partners")
        return whole(scored(self.search, parts["left_records"], parts["candidates"], parts["partners"]))

    @cached_property
    def right(self) -> np.ndarray:
        """Which of `pairs` are true matches."""
        ids = []
        for name in self.layouts:
            members = self.records.collect(f"{name}_members")[f"{name}_members"]
            ids.append(members.sort_by("row")["id"].to_numpy())
        if self.task == "group":
            return self.truth[find(self.pairs.left, ids[0])] == self.truth[find(self.pairs.right, ids[0])]
        true = np.stack([ids[0][self.truth[:, 0]], ids[1][self.truth[:, 1]]], axis=1)
        return among(self.pairs.left, self.pairs.right, true)

    def fitted(self, priors: Priors) -> Model:
        pairs = first_pairs(self.candidates, first_records(self.records, "left"), self.search)
        if self.task == "group":
            return fit_grouping(pairs.comparison, self.options.spec.fuzzy, self.statistics, priors)
        return fit_lookup(pairs.comparison, pairs.left, pairs.right, self.options.spec.fuzzy, self.statistics, priors)

    def answers(self, model: Model, threshold: float | None = None) -> pd.DataFrame:
        options = replace(self.options, model=model, threshold=threshold)
        if self.task == "group":
            outcome = run_grouping(self.rows, self.layouts["left"], options)
        else:
            outcome = run_lookup(self.rows, self.layouts, options)
        return outcome.answers.collect("answers")["answers"].to_pandas().sort_values("row")

    def f1(self, model: Model) -> float:
        """1 if there is nothing to find, and nothing is found."""
        answers = self.answers(model)
        if self.task == "group":
            right, found, true = labelled.pair_counts(answers.assign(entity=self.truth, _key_out=answers["key_out"]))
        else:
            right, found, true = self._correct(answers).sum(), len(answers), len(np.unique(self.truth[:, 0]))
        return 2 * right / (found + true) if found + true else 1

    def calibration_error(self, priors: Priors) -> float:
        """Of `_Confidence` at a threshold of 0, in ten bins."""
        answers = self.answers(Model.prior(self.task, self.options.spec.fuzzy, self.statistics, priors), threshold=0)
        confidence = answers["confidence"].to_numpy()
        gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - self._correct(answers))
        return float(np.abs(gaps).sum() / len(answers))

    def _correct(self, answers: pd.DataFrame) -> np.ndarray:
        return among(answers["row"].to_numpy(), answers["other"].to_numpy(), self.truth)
