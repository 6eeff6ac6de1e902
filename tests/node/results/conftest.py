import pytest

from tests.support.findings import Study


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")
