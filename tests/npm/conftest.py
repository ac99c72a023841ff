import pytest

from testkit import npm


@pytest.fixture
def site(tmp_path):
    """A project that has installed the package. Starting Python in it is slow, so each test does much."""
    return npm.install(tmp_path)
