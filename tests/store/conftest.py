import pytest

from fuzzyspark.store import manifest


@pytest.fixture
def segments(with_blocking, monkeypatch):
    """Small stores take changes as large ones do, by appending."""
    monkeypatch.setattr(manifest, "SMALL", 0)
    monkeypatch.setattr(manifest, "MAX_DRIFT", 100)
