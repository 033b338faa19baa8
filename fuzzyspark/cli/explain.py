"""`fuzzyspark explain lookup ...` and `fuzzyspark explain group ...`: a run's arguments, and rows to ask about."""

import argparse
import json
from collections import Counter
from dataclasses import replace
from typing import Any

import fuzzyspark as fs
from fuzzyspark.cli import group, lookup
from fuzzyspark.cli.column_options import full_pair
from fuzzyspark.cli.endpoints import side_source_step
from fuzzyspark.cli.runtime import run_command
from fuzzyspark.errors import ConfigError
from fuzzyspark.job import Job
from fuzzyspark.job.runner import Run

_SIDES = ("left", "right")


def configure(parser: argparse.ArgumentParser) -> None:
    tasks = parser.add_subparsers(title="runs", metavar="RUN", required=True)
    for name, module in (("lookup", lookup), ("group", group)):
        purpose = f"Repeat a {name} command, writing nothing, and say why rows were matched or were not."
        task = tasks.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        add = task.add_argument_group("the rows to ask about").add_argument
        add("--pair", nargs=2, action="append", default=[], metavar="KEY", help="the keys of two rows; repeatable")
        add("--pairs", metavar="FILE", help="a table of keys, as left and right")
        for side in _SIDES:
            add(f"--{side}", action="append", default=[], metavar="COLUMN=VALUE", help=f"the {side} row, by its values")
        add("--json", action="store_true", help="print each explanation as a line of JSON")
        module.configure(task, writes=False)
        task.usage = f"%(prog)s [the arguments of {name}] (--pair KEY KEY | --pairs FILE | --left ... --right ...)"
        task.set_defaults(steps=module.steps)


def run(args: argparse.Namespace) -> list[str]:
    _check_questions(args)
    by_values = [dict(full_pair(f"--{side}", text) for text in getattr(args, side)) for side in _SIDES]
    *sources, match = args.steps(args)
    match = replace(match, settings=replace(match.settings, **_writing_nothing(args)))
    if args.pairs:
        sources.append(side_source_step("pairs", args.pairs, _SIDES))

    def explained(run: Run) -> list[str]:
        run.match()
        pairs = run.source("pairs") if args.pairs else args.pair + ([by_values] if args.left else [])
        explanations = fs.explain_many(run.results[0][1], pairs)
        if args.json:
            return [json.dumps(each.to_dict()) for each in explanations]
        counts = Counter(each.stage or "matched" for each in explanations)
        totals = [", ".join(f"{stage}: {count:,}" for stage, count in counts.most_common())]
        return ["\n\n".join([*map(str, explanations), *(totals if len(explanations) > 1 else [])])]

    return run_command(args, Job([*sources, match]), explained)


def _writing_nothing(args: argparse.Namespace) -> dict[str, Any]:
    no_files = {"report": None, "summary": None, "save_model": None}
    if getattr(args, "index", None):
        return no_files | {"stale": "error" if args.stale == "error" else "warn"}
    return no_files | ({"dry_run": True} if getattr(args, "state", None) else {})


def _check_questions(args: argparse.Namespace) -> None:
    if bool(args.left) != bool(args.right) or bool(args.pairs) == bool(args.pair or args.left):
        raise ConfigError("name the rows with --pair KEY KEY, or --left and --right, or else with --pairs FILE")
    keyed = "reference_key" not in args or (args.key and (args.reference_key or args.index))
    if (args.pair or args.pairs) and not keyed:
        raise ConfigError("pairs name rows by their keys; pass --key and --reference-key, or use --left and --right")
