"""`fuzzyspark evaluate RESULT --labels FILE`."""

import argparse

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.cli.options import add_source_options, plain_source, source_from
from fuzzyspark.cli.results import add_result_options, read_result, run_keywords
from fuzzyspark.io.session import spark_for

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


def run(args: argparse.Namespace) -> None:
    source = source_from(args, args.result)
    labelled = [plain_source(args.labels)] if args.labels else []
    outputs = [io.Destination(path=args.out, mode="overwrite" if args.overwrite else "error")] if args.out else []
    keywords = run_keywords(args)
    io.check([source, *labelled], outputs)
    with spark_for([source, *labelled, *outputs]) as spark:
        labels = io.read(spark, labelled[0]) if labelled else args.label_column
        evaluation = fs.evaluate(read_result(spark, source), labels, **keywords)
        print(evaluation)
        for output in outputs:
            points = [[getattr(point, name) for name in _CURVE] for point in evaluation.curve]
            print(*io.write([(spark.createDataFrame(points, list(_CURVE)).orderBy("threshold"), output)]))
