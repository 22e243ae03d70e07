import pytest

from logpipe.store.database import open_read_only
from tests.support import ROOT, Lab


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    """The sample models and their profiles, ingested once. For reading only."""
    zoo = Lab(tmp_path_factory.mktemp("zoo"))
    zoo.ingest(ROOT / "sample_models", jobs=1)
    return zoo


@pytest.fixture
def database(zoo):
    with open_read_only(zoo.db) as opened:
        yield opened
