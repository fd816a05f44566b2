import pytest

from botstance.site import probing


@pytest.fixture
def few_probes(monkeypatch):
    """Probes one inner page, for the crawlers of search. All parts take half of a visit's time."""
    monkeypatch.setattr(probing, "MOST_PART_PROBES", 15)
