"""Installs into new virtualenvs, so these need a package index. `.ci/run` turns them on."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import REPOSITORY, command, python
from tests.support.project import copy_shop, serving, streamed_text

pytestmark = [
    pytest.mark.skipif(not os.environ.get("LIVE_REQUIRED"), reason="installs packages (see .ci/run)"),
    pytest.mark.timeout(400),
]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "-q", *arguments], check=True)


def install(folder, *arguments):
    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder, *arguments)


def as_wheel(source):
    uv("build", "--wheel", source)
    [wheel] = (source / "dist").glob("*.whl")
    return wheel


def as_git_url(source):
    commit = "git init -q; git add .; git -c user.name=a -c user.email=a@example.org commit -qm a"
    subprocess.run(commit, shell=True, cwd=source, check=True)
    return f"git+file://{source}"


def run(*words):
    return subprocess.run(words, input="", capture_output=True, text=True)


@pytest.fixture(scope="class", params=[as_wheel, as_git_url])
def installed(request, isolated, tmp_path_factory):
    """The command, installed from a copy of the source that is then deleted."""
    with isolated(tmp_path_factory.mktemp("installed")) as folder:
        source = folder / "source"
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(REPOSITORY / "generalagent", source / "generalagent", ignore=ignore)
        for name in ("setup.cfg", "pyproject.toml", "README.md"):
            shutil.copy(REPOSITORY / name, source)
        install(folder / "env", request.param(source))
        shutil.rmtree(source)
    return folder / "env/bin/generalagent"


@pytest.mark.xdist_group("installed-command")
class TestTheInstalledCommand:
    def test_makes_a_project(self, installed):
        done = run(installed, "init", "p")
        assert done.returncode == 0, done.stderr

    def test_runs_a_block(self, installed, server):
        server.say(python("print(17 * 23)"), "Done.")
        done = run(installed, "-y", "go")
        assert done.returncode == 0, done.stderr
        assert "391" in done.stderr


@pytest.fixture(scope="class")
def export(isolated, tmp_path_factory):
    """An export of the example project, with its requirements in a virtualenv of its own."""
    folder = tmp_path_factory.mktemp("export")
    with isolated(folder):
        copy_shop()
        command("export", folder / "out")
        install(folder / "out/env", "-r", folder / "out/requirements.txt")
    return folder / "out"


@pytest.mark.xdist_group("installed-export")
class TestAnExportInANewVirtualenv:
    @pytest.fixture
    def client(self, export, server):
        with serving(program=[export / "env/bin/python", export / "main.py", "--http"]) as running:
            yield running

    def test_does_not_have_this_package_installed(self, export):
        assert run(export / "env/bin/python", "-c", "import generalagent").returncode == 1

    def test_serves_a_task(self, client):
        assert client.post("/run_task/low_stock").json() == {"result": ["plum", "quince"]}

    def test_streams_to_the_openai_client(self, client, server):
        server.say("Hello there.")
        assert streamed_text(client, [{"role": "user", "content": "Hi"}]) == "Hello there."
