"""A command tunes a process that is its own, and no other."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import contextlib, os
{first}
from fuzzyspark.cli import main
with contextlib.suppress(SystemExit):
    main(["group"])
print(os.environ.get("OPENBLAS_NUM_THREADS"))
"""


@pytest.mark.parametrize(
    ("first", "expected"),
    [("", "1"), ("import numpy", "None"), ("os.environ['OPENBLAS_NUM_THREADS'] = '3'", "3")],
    ids=["alone", "in another program", "set by the user"],
)
def test_blas_threads(first, expected):
    environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    command = [sys.executable, "-c", PROGRAM.format(first=first)]
    assert subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip() == expected
