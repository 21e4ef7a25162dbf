import re
import subprocess
import sys
from contextlib import contextmanager

import requests

from tests.support import REPOSITORY, shell


@contextmanager
def web_app():
    with subprocess.Popen([sys.executable, REPOSITORY / "examples/web_app.py"], stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().decode().split()[-1]
        finally:
            process.kill()


def test_the_example_takes_an_approval_after_it_was_killed(server):
    server.say(shell("echo $((6 * 7)) plums"), "Done.")
    with web_app() as url:
        page = requests.post(url, {"message": "go"}).text
    action = re.search(r'name="action" value="(\w+)"', page)[1]
    with web_app() as url:
        page = requests.post(url, {"action": action, "answer": "yes"}).text
    assert "42 plums" in page
