import os
import socket

import pytest
from hypothesis import HealthCheck, settings

from generalagent.settings import VARIABLES
from tests.support import KEY, make_agent
from tests.support.server import ModelServer
from tests.support.web import WebServer

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def closed_port():
    """An address of ours where nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, closed_port):
    """Every test runs in an empty folder, with a scratch home and none of the user's settings."""
    ours = {name for names in VARIABLES.values() for name in names}
    for name in list(os.environ):
        if name in ours or name.startswith(("XDG_", "CONDA_")) or name in ("VIRTUAL_ENV", "NO_COLOR", "BASH_ENV"):
            monkeypatch.delenv(name)
    for name in ("home", "project", "tmp"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OLLAMA_HOST", closed_port)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.chdir(tmp_path / "project")
    return (tmp_path / "project").resolve()


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as running:
        monkeypatch.setenv("OPENAI_API_BASE", running.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield running


@pytest.fixture
def agent(tmp_path):
    made = make_agent(tmp_path / "workspace")
    yield made
    made.close()


@pytest.fixture
def reopen(tmp_path):
    """Gives a new agent on the `agent` fixture's workspace, after closing the one before."""
    made = []

    def again(old, **options):
        old.close()
        made.append(make_agent(old.workspace.directory, **options))
        return made[-1]

    yield again
    for each in made:
        each.close()


@pytest.fixture
def osascript(tmp_path, monkeypatch):
    """A stand-in for macOS's osascript. A test can write another script in its place."""
    path = tmp_path / "bin" / "osascript"
    path.parent.mkdir()
    path.write_text('#!/bin/sh\necho "osascript got $(cat)"\n')
    path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")
    return path


@pytest.fixture
def site():
    with WebServer() as running:
        yield running
