import pytest

from benchmarks.generate import generate
from benchmarks.training.tables import Labelled


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    kinds = "people", "customers", "companies"
    return {kind: Labelled.read(generate(kind, 1_500, 5, tmp_path_factory.mktemp(kind))) for kind in kinds}
