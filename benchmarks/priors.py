"""Fit fuzzyspark/model/priors.json to labelled sets, and check it by leaving each family of sets out in turn.

    python -m benchmarks.priors FOLDER... --vocabulary FOLDER [--write] [--left-out] [--answers N]

The folders hold labelled sets (see labelled.py). Each is also used in other shapes (training/tables.py), beside
invented tables (training/invented.py) that are made from the word lists in the vocabulary folder.
"""

import argparse
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from itertools import chain, cycle, islice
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
VARIED, VARIED_ROWS = (90, 100, 3_000), 4_000
LARGE_SUBJECTS, LARGE_THINGS = ["firm", "work", "person", "firm"], 300_000
VARIED_SUBJECTS = ["person", "person", "person", "firm", "product", "work"]


def examples_of(family: str, members: Sequence[Path]) -> list[Example]:
    examples = []
    for at, folder in enumerate(members):
        rng = np.random.default_rng(zlib.crc32(folder.name.encode()))
        for shape, data in shapes(Labelled.read(folder), rng, ROWS if len(members) == 1 else COLLECTION_ROWS):
            if len(data.rows) and (shape in ("full size", "whole") or at % RESHAPED_MEMBERS == 0):
                examples.append(Example.of(family, shape, data))
    return examples


def invented_examples(vocabulary: Path) -> list[Example]:
    inventor, rng, examples = Inventor(vocabulary, seed=0), np.random.default_rng(0), []
    for shape, (count, fewest, most) in INVENTED.items():
        for turn, at in (divmod(index, len(SUBJECTS)) for index in range(count)):
            data = inventor.table(SUBJECTS[at], int(fewest * (most / fewest) ** rng.random()))
            data = data.as_lookup(rng, present=0.6) if turn % 2 else data
            if len(data.rows):
                examples.append(Example.of(f"invented {SUBJECTS[at]}", shape, data))
    return examples


def varied_examples(vocabulary: Path) -> list[Example]:
    """Larger invented tables, in which the columns, the dirt and the share of matches all vary widely."""
    inventor, rng, examples = Inventor(vocabulary, seed=1), np.random.default_rng(1), []
    count, fewest, most = VARIED
    for subject in islice(cycle(VARIED_SUBJECTS), count):
        data = inventor.table(subject, int(fewest * (most / fewest) ** rng.random()), varied=True)
        data = data.with_loose_columns(rng) if rng.random() < 0.3 else data
        data = (data.spoilt(rng) if rng.random() < 0.4 else data).at_most(rng, VARIED_ROWS)
        data = data.as_lookup(rng, rng.uniform(0.1, 0.95)) if rng.random() < 0.35 else data
        examples.append(Example.of(f"varied {subject}", "varied", data))
    return examples


def large_examples(vocabulary: Path) -> list[Example]:
    """Lookups in so large a reference that the search is narrow, and passes over most runners-up."""
    inventor, rng, examples = Inventor(vocabulary, seed=2), np.random.default_rng(2), []
    for subject in LARGE_SUBJECTS:
        data = inventor.table(subject, LARGE_THINGS).as_lookup(rng, rng.uniform(0.85, 0.97))
        examples.append(Example.of(f"large {subject}", "large", data.at_most(rng, VARIED_ROWS)))
    return examples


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


def as_json(priors: Priors) -> str:
    """With each weighted sum on one line."""
    text = json.dumps(asdict(priors), indent=1)
    return re.sub(r"\{[^{}]*\}", lambda found: json.dumps(json.loads(found[0])), text) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--vocabulary", type=Path, required=True)
    parser.add_argument("--siblings", action="append", default=[], metavar="A,B", help="sets to leave out together")
    parser.add_argument("--write", action="store_true", help="replace the shipped priors")
    parser.add_argument("--left-out", action="store_true", help="score each set by priors that were fitted without it")
    parser.add_argument("--answers", type=int, default=0, help="score it after so many questions too")
    parser.add_argument("--processes", type=int, help="default: one for each core")
    args = parser.parse_args()
    found = {folder: labelled.discover([folder]) for folder in args.folders}
    sets = {name: members for each in found.values() for name, members in each.items()}
    siblings = [tuple(listed.split(",")) for listed in args.siblings]
    siblings += [(name,) for name in sets if name not in chain(*siblings)]
    with ProcessPoolExecutor(args.processes) as pool:
        makers = invented_examples, varied_examples, large_examples
        invented, *others = (pool.submit(make, args.vocabulary) for make in makers)
        real = pool.map(examples_of, sets, sets.values())
        examples = [*chain.from_iterable(real), *chain.from_iterable(each.result() for each in (invented, *others))]
        small = small_expert(invented.result())
        if args.write:
            PRIORS.write_text(as_json(fit_priors(small, examples, siblings)))

        scored = {}
        for family in siblings if args.left_out else ():
            rest = [each for each in examples if each.family not in family]
            priors = fit_priors(small, rest, [other for other in siblings if other != family])
            scored |= {name: pool.submit(figures, sets[name], priors, args.answers) for name in family}
        for folder, named in found.items() if scored else ():
            table = pd.DataFrame({name: scored[name].result() for name in named}).T.rename_axis(columns=folder.name)
            table.loc["mean"] = table.mean()
            print(table.to_string(float_format="{:.3f}".format, na_rep=""), flush=True)


if __name__ == "__main__":
    main()
