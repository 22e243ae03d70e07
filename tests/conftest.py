import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support import SAMPLES, Lab

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever of our modules happen to be loaded, which would
# make its examples depend on the order of the tests.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    monkeypatch.delenv("LOGPIPE_DB", raising=False)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """The sample data, ingested once. For reading only."""
    fleet = Lab(tmp_path_factory.mktemp("fleet"))
    fleet.ingest(SAMPLES, layout="{device}/{build}")
    return fleet
