"""`fuzzyspark import-dtsx PACKAGE --out JOB.toml`."""

import argparse
from pathlib import Path

from fuzzyspark import io
from fuzzyspark.errors import ConfigError
from fuzzyspark.job.steps import inside


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("package", metavar="PACKAGE", type=Path, help="an SSIS package (.dtsx), of 2005 or later")
    parser.add_argument(
        "--out", required=True, metavar="JOB.toml", type=Path, help="the job file; further flows go to JOB-FLOW.toml"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace job files that exist")


def run(args: argparse.Namespace) -> list[str]:
    from fuzzyspark.ssis import MAX_PACKAGE_BYTES, import_package

    try:
        with args.package.open("rb") as file, inside(args.package):
            jobs = import_package(file.read(MAX_PACKAGE_BYTES + 1))
    except OSError as error:
        raise ConfigError(f"cannot read {args.package} ({error.strerror}); check the path") from None
    out = args.out
    paths = [str(out), *(str(out.parent / f"{out.stem}-{job.name}{out.suffix}") for job in jobs[1:])]
    io.check_side_files(paths, [io.Endpoint(path=str(args.package))], overwrite=args.overwrite)
    lines = []
    for path, job in zip(paths, jobs, strict=True):
        io.write_text(path, job.toml)
        lines.append(f"Wrote {path} from the data flow {job.flow!r}")
        lines += [*(f"  to do: {entry}" for entry in job.todo), *(f"  note: {note}" for note in job.notes)]
    return lines
