"""A copy of the example project, the commands that work on it, and a running server."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from tests.support import COMMAND, KEY, REPOSITORY, command
from tests.support.server import ModelServer

TOKEN = "a-token-for-the-tests"
EVENTS = {"Accept": "text/event-stream"}


def copy_shop(folder="."):
    ignore = shutil.ignore_patterns("logs", "__pycache__", ".venv", ".env")
    shutil.copytree(REPOSITORY / "examples/shop", folder, dirs_exist_ok=True, ignore=ignore)


def write_task(name, source):
    Path(f"tasks/{name}.txt").write_text(f"The {name} task.")
    Path(f"code/{name}.py").write_text(source)


def task(*arguments, code=0, **options):
    """Run `generalagent task`, which must exit with `code` and not through a fault of its own."""
    done = command("task", *arguments, **options)
    assert done.returncode == code, done.stderr
    assert "Unexpected" not in done.stderr
    return done


def logged_runs():
    return [json.loads(line) for line in Path("logs/runs.jsonl").read_text().splitlines()]


@pytest.fixture
def shop(project):
    copy_shop()
    return project


@pytest.fixture(scope="class")
def class_project(isolated, tmp_path_factory):
    """An empty project for a scenario that a class's tests share. The tests themselves run in other folders."""
    with isolated(tmp_path_factory.mktemp("scenario")) as folder:
        yield folder


@pytest.fixture(scope="class")
def class_shop(class_project):
    copy_shop()
    return class_project


@pytest.fixture(scope="class")
def class_model(class_project):
    """A model server for such a scenario."""
    with ModelServer() as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_BASE", running.url)
        patch.setenv("OPENAI_API_KEY", KEY)
        yield running


class Client(requests.Session):
    def __init__(self, url, pid, token):
        super().__init__()
        self.url = url
        self.pid = pid
        self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, path, **options):
        return super().request(method, self.url + path, **options | {"timeout": 60})


@contextmanager
def serving(*arguments, program=(*COMMAND, "serve"), token=TOKEN):
    """Start a server, and give a client for it. With no token, the client uses the one that the server prints."""
    env = os.environ | {"GENERALAGENT_TOKEN": token}
    words = [*program, "--port", "0", *arguments]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=env, start_new_session=True) as process:
        try:
            url = re.search(r"http://\S+", process.stdout.readline()).group()
            if not token:
                token = process.stdout.readline().split()[-1]
            with Client(url, process.pid, token) as client:
                yield client
        finally:
            process.terminate()


def events_in(response):
    """Give the data of a stream's events. The stream must end with [DONE]."""
    lines = [line.removeprefix("data: ") for line in response.text.splitlines() if line.startswith("data: ")]
    assert lines.pop() == "[DONE]"
    return [json.loads(line) for line in lines]


def openai_client(client):
    import openai

    return openai.OpenAI(base_url=f"{client.url}/v1", api_key=TOKEN)


def streamed_text(client, messages):
    stream = openai_client(client).chat.completions.create(model="any", stream=True, messages=messages)
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream)
