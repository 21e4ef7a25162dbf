"""Real package managers, inside, against an index of the test's own."""

import io
import json
import os
import shutil
import sys
import tarfile
import zipfile

import pytest

from tests.support.confined import User, confined_agent, needs_sandbox, run_inside

pytestmark = needs_sandbox


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def wheel():
    made = io.BytesIO()
    with zipfile.ZipFile(made, "w") as archive:
        archive.writestr("plum.py", "")
        archive.writestr("plum-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: plum\nVersion: 1\n")
        archive.writestr("plum-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("plum-1.dist-info/RECORD", "")
    return made.getvalue()


def tarball(package):
    made = io.BytesIO()
    content = json.dumps(package).encode()
    entry = tarfile.TarInfo("package/package.json")
    entry.size = len(content)
    with tarfile.open(fileobj=made, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return made.getvalue()


@pytest.fixture
def index(site, monkeypatch):
    """It has `plum` for Python and for Node, and no setting of this machine names another."""
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "NPM_CONFIG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    handler = site.RequestHandlerClass
    monkeypatch.setattr(handler, "do_HEAD", handler.do_GET, raising=False)
    site.pages["/simple/plum/"] = (200, "text/html", b'<a href="/plum-1-py3-none-any.whl">plum</a>')
    site.pages["/plum-1-py3-none-any.whl"] = (200, "application/zip", wheel())
    package = {"name": "plum", "version": "1.0.0", "dist": {"tarball": f"{site.url}/plum.tgz"}}
    listing = {"name": "plum", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": package}}
    site.pages["/plum"] = (200, "application/json", json.dumps(listing).encode())
    site.pages["/plum.tgz"] = (200, "application/gzip", tarball(package))
    return site.url


@pytest.mark.parametrize(
    ("command", "installed"),
    [
        pytest.param("{python} -m pip install -i {index}/simple -t lib plum", "lib/plum.py", id="pip"),
        pytest.param(
            "uv venv -p {python} && uv pip install -p .venv -i {index}/simple plum",
            ".venv/lib/*/site-packages/plum.py",
            marks=needs("uv"),
            id="uv",
        ),
        pytest.param(
            "echo {{}} > package.json && npm install --registry {index} plum",
            "node_modules/plum/package.json",
            marks=needs("npm"),
            id="npm",
        ),
    ],
)
def test_it_installs_after_one_yes(index, project, command, installed):
    user = User()
    agent = confined_agent(approve=user)
    used = run_inside(agent, command.format(python=sys.executable, index=index))
    agent.close()
    assert list(project.glob(installed)), used.output
    assert user.asked == [index.removeprefix("http://")]
