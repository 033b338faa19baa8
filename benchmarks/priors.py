"""Fit fuzzyspark/model/priors.json to labelled sets, and check it by leaving each family of sets out in turn.

    python -m benchmarks.priors FOLDER... --vocabulary FOLDER [--write] [--left-out] [--answers N]

The folders hold labelled sets (see labelled.py). Each is also used in other shapes (training/tables.py), beside
invented tables (training/invented.py) that are made from the word lists in the vocabulary folder.
"""

import argparse
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd

import fuzzyspark as fs
from benchmarks import labelled
from benchmarks.examples import Example, calibration_error, f1, model_for, run
from benchmarks.training.fitting import fit_priors, small_expert
from benchmarks.training.invented import Inventor
from benchmarks.training.tables import Labelled, shapes
from fuzzyspark.model.fit import calibrate
from fuzzyspark.model.priors import Priors

PRIORS = Path(fs.__file__).parent / "model" / "priors.json"
ROWS = 1_200  # of a set's input
COLLECTION_ROWS, RESHAPED_MEMBERS = 250, 5
SUBJECTS = ["person", "person", "person", "firm", "firm", "product", "product", "work", "work", "home", "home", "value"]
INVENTED = {"tiny": (1_680, 2, 14), "invented": (96, 30, 900)}  # how many tables, of how few and how many things


def examples_of(family: str, members: Sequence[Path]) -> Iterator[Example]:
    for at, folder in enumerate(members):
        rng = np.random.default_rng(zlib.crc32(folder.name.encode()))
        for shape, data in shapes(Labelled.read(folder), rng, ROWS if len(members) == 1 else COLLECTION_ROWS):
            if len(data.rows) and (shape == "whole" or at % RESHAPED_MEMBERS == 0):
                yield Example.of(family, shape, data)


def invented_examples(vocabulary: Path) -> Iterator[Example]:
    inventor, rng = Inventor(vocabulary, seed=0), np.random.default_rng(0)
    for shape, (count, fewest, most) in INVENTED.items():
        for turn, at in (divmod(index, len(SUBJECTS)) for index in range(count)):
            data = inventor.table(SUBJECTS[at], int(fewest * (most / fewest) ** rng.random()))
            data = data.as_lookup(rng, present=0.6) if turn % 2 else data
            if len(data.rows):
                yield Example.of(f"invented {SUBJECTS[at]}", shape, data)


def figures(members: Sequence[Path], priors: Priors, answers: int) -> Mapping[str, float]:
    """Of whole sets: each is fitted under the `priors`, and then run with that model."""
    found = defaultdict(list)
    for data in map(Labelled.read, members):
        example = Example.of("", "whole", data)
        for count in sorted({0, answers}):
            found[f"F1, {count} answers"].append(f1(data, run(data, model=model_for(example, priors, count))))
        if data.task == "lookup":
            model = calibrate(example.prior_by(priors), example.sample)
            found["calibration error"].append(calibration_error(run(data, threshold=0, model=model)))
    return {name: mean(values) for name, values in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--vocabulary", type=Path, required=True)
    parser.add_argument("--siblings", action="append", default=[], metavar="A,B", help="sets to leave out together")
    parser.add_argument("--write", action="store_true", help="replace the shipped priors")
    parser.add_argument("--left-out", action="store_true", help="score each set by priors that were fitted without it")
    parser.add_argument("--answers", type=int, default=0, help="score it after so many questions too")
    args = parser.parse_args()
    found = {folder: labelled.discover([folder]) for folder in args.folders}
    sets = {name: members for each in found.values() for name, members in each.items()}
    examples = [example for name, members in sets.items() for example in examples_of(name, members)]
    invented = list(invented_examples(args.vocabulary))
    small, examples = small_expert(invented), examples + invented
    if args.write:
        PRIORS.write_text(json.dumps(asdict(fit_priors(small, examples)), indent=1) + "\n")

    families = {name: (name,) for name in sets}
    families |= {name: tuple(listed.split(",")) for listed in args.siblings for name in listed.split(",")}
    without: dict[tuple[str, ...], Priors] = {}
    for folder, named in found.items() if args.left_out else ():
        rows = {}
        for name, members in named.items():
            if (family := families[name]) not in without:
                without[family] = fit_priors(small, [each for each in examples if each.family not in family])
            rows[name] = figures(members, without[family], args.answers)
        table = pd.DataFrame(rows).T.rename_axis(columns=folder.name)
        table.loc["mean"] = table.mean()
        print(table.to_string(float_format="{:.3f}".format, na_rep=""), flush=True)


if __name__ == "__main__":
    main()
