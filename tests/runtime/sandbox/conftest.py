import pytest

from tests.support.confined import confined_agent


@pytest.fixture
def confined(tmp_path):
    made = confined_agent(tmp_path / "workspace")
    yield made
    made.close()
