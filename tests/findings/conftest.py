import pytest

pytest.register_assert_rewrite("tests.findings.cases")


@pytest.fixture(scope="module")
def found(request, tmp_path_factory):
    """The findings of each of the module's `CASES`."""
    from tests.findings.cases import diagnose  # only now, or its assertions are not rewritten

    return diagnose(tmp_path_factory.mktemp("findings"), request.module.CASES)
