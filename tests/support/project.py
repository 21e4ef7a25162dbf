"""A copy of the example project, and a running server."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.support import COMMAND, REPOSITORY

TOKEN = "a-token-for-the-tests"


def copy_shop(folder="."):
    ignore = shutil.ignore_patterns("logs", "__pycache__", ".venv", ".env")
    shutil.copytree(REPOSITORY / "examples/shop", folder, dirs_exist_ok=True, ignore=ignore)


def write_task(name, source):
    Path(f"tasks/{name}.txt").write_text(f"The {name} task.")
    Path(f"code/{name}.py").write_text(source)


class Client(requests.Session):
    def request(self, method, path, **options):
        return super().request(method, self.url + path, **options | {"timeout": 60})


@contextmanager
def serving(*arguments, program=(*COMMAND, "serve"), token=TOKEN):
    env = os.environ | {"GENERALAGENT_TOKEN": token}
    options = {"stdout": subprocess.PIPE, "text": True, "env": env, "start_new_session": True}
    with subprocess.Popen([*program, "--port", "0", *arguments], **options) as process, Client() as client:
        try:
            client.url, client.pid = re.search(r"http://\S+", process.stdout.readline())[0], process.pid
            client.headers["Authorization"] = f"Bearer {token or process.stdout.readline().split()[-1]}"
            yield client
        finally:
            process.terminate()
