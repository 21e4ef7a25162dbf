import os
import signal
import socket
from contextlib import contextmanager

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
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under `nohup`, the programs that tests hang up on would ignore it


@pytest.fixture(scope="session")
def closed_port():
    """An address of ours where nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture(scope="session")
def isolated(closed_port):
    """A context manager: an empty project under a folder, a scratch home, and none of the user's settings."""

    @contextmanager
    def isolate(folder):
        ours = {name for names in VARIABLES.values() for name in names} | {"VIRTUAL_ENV", "NO_COLOR", "BASH_ENV"}
        with pytest.MonkeyPatch.context() as patch:
            for name in list(os.environ):
                if name in ours or name.startswith(("XDG_", "CONDA_")):
                    patch.delenv(name)
            for name in ("home", "project", "tmp"):
                (folder / name).mkdir()
            patch.setenv("HOME", str(folder / "home"))
            patch.setenv("OLLAMA_HOST", closed_port)
            patch.setenv("TMPDIR", str(folder / "tmp"))
            patch.setattr("tempfile.tempdir", None)
            patch.chdir(folder / "project")
            yield (folder / "project").resolve()

    return isolate


@pytest.fixture(autouse=True)
def project(tmp_path, isolated):
    """Every test is isolated in its own temporary folder."""
    with isolated(tmp_path) as folder:
        yield folder


@pytest.fixture
def monkeypatch(project):
    """Like pytest's own, for tests that may delete or move the folder to which it goes back."""
    with pytest.MonkeyPatch.context() as patch:
        yield patch
        project.mkdir(exist_ok=True)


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
