"""`fuzzyspark evaluate RESULT --labels FILE`."""

import argparse

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.cli.endpoints import add_source_options, side_source_step, source_step
from fuzzyspark.cli.results import add_result_options, read_result, run_keywords
from fuzzyspark.cli.runtime import run_command
from fuzzyspark.job import Job
from fuzzyspark.job.runner import Run
from fuzzyspark.job.sections import names_in

_CURVE = ("threshold", "precision", "recall", "f1", "true_positives", "false_positives", "false_negatives")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RESULT (--labels FILE | --label-column COLUMN) [options]"
    add_result_options(parser)
    add = parser.add_argument_group("the right answers").add_mutually_exclusive_group(required=True).add_argument
    add(
        "--labels", metavar="FILE", help="every true pair, as left and right; with a decision column, only those judged"
    )
    add("--label-column", metavar="COLUMN", help="RESULT's column of right reference keys or, for groups, of entities")
    add = parser.add_argument_group("writing the curve").add_argument
    add("--out", metavar="CURVE.csv", help="the measures at every threshold, in hundredths")
    add("--overwrite", action="store_true", help="replace it if it exists")
    add_source_options(parser)


def run(args: argparse.Namespace) -> list[str]:
    keywords = run_keywords(args)
    steps = [source_step(args, "result", args.result)]
    steps += [side_source_step("labels", args.labels)] if args.labels else []
    outputs = [io.Destination(path=args.out, mode="overwrite" if args.overwrite else "error")] if args.out else []

    def evaluated(run: Run) -> list[str]:
        import pyarrow as pa

        labels = run.source("labels") if args.labels else args.label_column
        evaluation = fs.evaluate(read_result(run, "result"), labels, **keywords)
        curve = pa.table({name: [getattr(point, name) for point in evaluation.curve] for name in _CURVE})
        return [str(evaluation), *run.write([(curve.sort_by("threshold"), output) for output in outputs])]

    return run_command(args, Job(steps, other_inputs=names_in(args.summary), other_destinations=outputs), evaluated)
