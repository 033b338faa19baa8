import pytest

from fuzzyspark.store import manifest


@pytest.fixture
def segments(monkeypatch):
    """Small stores take changes as large ones do, by appending."""
    monkeypatch.setattr(manifest, "SMALL", 0)
    monkeypatch.setattr(manifest, "MAX_DRIFT", 100)
