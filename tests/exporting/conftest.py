import pytest

from tests.support import SAMPLES, Lab


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """All of sample_data, ingested once. Do not change it."""
    lab = Lab(tmp_path_factory.mktemp("fleet"))
    lab.ingest(SAMPLES, layout="{device}/{build}")
    return lab
