"""Installs into new virtualenvs, so these need a package index. `.ci/run` turns them on."""

import os
import shutil
import subprocess
import sys

import openai
import pytest

from tests.support import REPOSITORY, command, python
from tests.support.project import TOKEN, copy_shop, serving

pytestmark = [
    pytest.mark.skipif(not os.environ.get("LIVE_REQUIRED"), reason="installs packages (see .ci/run)"),
    pytest.mark.timeout(400),
]


def install(folder, *arguments):
    subprocess.run([sys.executable, "-m", "uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", "-q", "--python", folder, *arguments], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_does_the_job(server, tmp_path, source):
    copy = tmp_path / "source"
    shutil.copytree(REPOSITORY / "generalagent", copy / "generalagent", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, copy)
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "uv", "build", "-q", "--wheel", copy], check=True)
        install(tmp_path / "env", *(copy / "dist").glob("*.whl"))
    else:
        commit = "git init -q; git add .; git -c user.name=a -c user.email=a@example.org commit -qm a"
        subprocess.run(commit, shell=True, cwd=copy, check=True)
        install(tmp_path / "env", f"git+file://{copy}")
    shutil.rmtree(copy)
    server.say(python("print(17 * 23)"), "Done.")
    for arguments in (["init", "p"], ["-y", "go"]):
        done = subprocess.run([tmp_path / "env/bin/generalagent", *arguments], input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert "391" in done.stderr


def test_an_export_runs_where_this_package_is_not_installed(server, tmp_path):
    copy_shop()
    command("export", tmp_path / "out")
    install(tmp_path / "env", "-r", tmp_path / "out/requirements.txt")
    interpreter = tmp_path / "env/bin/python"
    assert subprocess.run([interpreter, "-c", "import generalagent"], capture_output=True).returncode == 1
    server.say("Hello there.")
    with serving(program=[interpreter, tmp_path / "out/main.py", "--http"]) as client:
        assert client.post("/run_task/low_stock").json() == {"result": ["plum", "quince"]}
        chat = openai.OpenAI(base_url=f"{client.url}/v1", api_key=TOKEN).chat
        stream = chat.completions.create(model="m", stream=True, messages=[{"role": "user", "content": "Hi"}])
        assert "".join(chunk.choices[0].delta.content or "" for chunk in stream) == "Hello there."
