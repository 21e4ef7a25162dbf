from pathlib import Path

import pytest

from tests.support.confined import confined_agent


@pytest.fixture(autouse=True)
def identity():
    (Path.home() / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")


@pytest.fixture
def confined(tmp_path):
    made = confined_agent(tmp_path / "workspace")
    yield made
    made.close()
