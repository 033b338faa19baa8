"""Count the true pairs that default settings miss, by the stage that lost them.

python -m benchmarks.misses FOLDER...
"""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pyspark.sql import SparkSession

import fuzzyspark as fs
from benchmarks import bare, warm
from benchmarks.labelled import about, discover
from fuzzyspark.quality.explain import MAX_PAIRS


def true_pairs(folder: Path) -> pd.DataFrame:
    if about(folder)["task"] == "lookup":
        truth = pd.read_parquet(folder / "truth.parquet", columns=["input_id", "reference_id"])
        return truth.drop_duplicates().set_axis(["left", "right"], axis=1)
    rows = pd.read_parquet(folder / "rows.parquet", columns=["id", "entity"])
    pairs = rows.merge(rows, on="entity").rename(columns={"id_x": "left", "id_y": "right"})
    return pairs.loc[pairs["left"] < pairs["right"], ["left", "right"]]


def explained_misses(spark: SparkSession, folder: Path) -> tuple[int, list[fs.Explanation]]:
    """The number of true pairs, and an explanation of each that is not in the result."""
    frames, on, pairs = warm.read(spark, folder), about(folder)["columns"], true_pairs(folder)
    truth = list(pairs.itertuples(index=False, name=None))
    if about(folder)["task"] == "lookup":
        result = fs.lookup(frames[0], frames[1], on, key="id", reference_key="id")
        found = set(map(tuple, result.select("id", "Ref_id").collect()))
        missed = [pair for pair in truth if pair not in found]
    else:
        result = fs.group(frames[0], on, key="id")
        groups = {row[0]: row[1] for row in result.select("id", "_key_out").collect()}
        missed = [(left, right) for left, right in truth if groups[left] != groups[right]]
    try:
        batches = (missed[start : start + MAX_PAIRS] for start in range(0, len(missed), MAX_PAIRS))
        return len(truth), [each for batch in batches for each in fs.explain_many(result, batch)]
    finally:
        fs.release(result)


def table(name: str, true: int, misses: Sequence[fs.Explanation]) -> str:
    first = Counter(each.stage or "UNEXPLAINED" for each in misses)
    alone = Counter(each.stage for each in misses if len(each.causes) == 1)
    lines = [f"{name}: {len(misses):,} of {true:,} true pairs missed", ""]
    lines += ["| stage | lost there | and would pass every later stage |", "|---|--:|--:|"]
    return "\n".join(lines + [f"| {stage} | {count:,} | {alone[stage]:,} |" for stage, count in first.most_common()])


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.misses", description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="+", type=Path, metavar="FOLDER", help="a labelled set, or a folder of them")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="also print N explanations for each stage")
    args = parser.parse_args(argv)
    try:
        folders = [folder for found in discover(args.data).values() for folder in found]
    except fs.FuzzySparkError as error:
        sys.exit(str(error))
    with bare.start() as spark:
        for folder in folders:
            true, misses = explained_misses(spark, folder)
            print(table(folder.name, true, misses), end="\n\n", flush=True)
            for stage in dict.fromkeys(each.stage for each in misses):
                for each in [each for each in misses if each.stage == stage][: args.show]:
                    print(each, end="\n\n")


if __name__ == "__main__":
    main()
