import os

import pytest

from tests.support import KEY
from tests.support.editor import Editor
from tests.support.server import ModelServer

EXTENSIONS = '''
import os
import subprocess
import time

from generalagent.interpreter import Interpreter
from generalagent.utils import confirm_to_run

print("printed on import")


def noisy():
    """Print in every way."""
    print("by print")
    os.write(1, b"by descriptor, with no line end")
    subprocess.run("echo by child; cat", shell=True)
    return "quiet now"


def sleepy():
    """Hold up the thread."""
    print("dozing")
    time.sleep(600)


class Careful(Interpreter):
    match_template = "<careful>.*?</careful>"
    needs_approval = False

    def parse(self, string):
        return f"confirmed: {confirm_to_run()}", False
'''


def pytest_collection_modifyitems(items):
    """The tests share one process, which is slow to start, so they go to one worker."""
    for item in items:
        if "editor" in item.fixturenames and item.path.parent.name == "acp":
            item.add_marker(pytest.mark.xdist_group("acp"))


@pytest.fixture(scope="session")
def shared(isolated, tmp_path_factory):
    """One process for many sessions. It is started in a folder that is none of theirs."""
    folder = tmp_path_factory.mktemp("acp")
    file = folder / "mine.py"
    file.write_text(EXTENSIONS)
    with ModelServer() as server:
        with isolated(folder):
            env = {"OPENAI_API_BASE": server.url, "OPENAI_API_KEY": KEY}
            started = Editor("--tools", file, "--interpreter", f"{file}:Careful", "--max-steps", 6, env=env)
            started.home = os.environ["HOME"]
        with started:
            yield started, server


@pytest.fixture
def editor(shared):
    started, _ = shared
    yield started
    for session_id in list(started.threads):
        started.wait(started.connection.close_session(session_id=session_id))
    started.threads.clear()


@pytest.fixture
def model(shared):
    _, server = shared
    server.say()
    server.requests.clear()
    server.default = "Done."
    return server


@pytest.fixture
def thread(editor, model):
    return editor.new()
