import pytest

from tests.support.terminal import Terminal


@pytest.fixture
def chat(server):
    server.default = "Fine."
    with Terminal() as terminal:
        yield terminal
