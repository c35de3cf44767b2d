import pytest

from scripts.soak.server import Quintet


@pytest.fixture(scope="package")
def quintet(tmp_path_factory):
    """One server process for the tests that can share it. Its start also fetches and converts the models."""
    with Quintet(tmp_path_factory.mktemp("quintet"), "--verbose") as server:
        yield server
