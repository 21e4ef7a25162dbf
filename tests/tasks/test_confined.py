"""Freshly generated code in the sandbox: `task adhoc` and the server."""

from pathlib import Path

import pytest

from tests.support import command, python
from tests.support.confined import needs_sandbox
from tests.support.project import serving, task

pytestmark = [needs_sandbox, pytest.mark.usefixtures("shop")]
COUNT = python("def run():\n    print('counting')\n    open('made', 'w').close()\n    return len(load_orders())")


def escape():
    return f"open('{Path.home()}/x', 'w').close()"


def test_adhoc_runs_unasked(server):
    server.default = COUNT
    done = task("adhoc", "--sandbox", "count")
    assert done.stdout == "40\n"
    assert "counting\n" in done.stderr.rpartition("load_orders")[2]


def test_adhoc_can_be_undone(server):
    server.default = COUNT
    task("adhoc", "--sandbox", "count")
    assert Path("made").exists()
    command("undo")
    assert not Path("made").exists()


def test_adhoc_cannot_write_elsewhere(server):
    server.default = python(f"def run():\n    {escape()}")
    assert "Read-only file system" in task("adhoc", "--sandbox", "-y", "escape", code=1).stderr


def test_adhoc_asks_where_the_sandbox_cannot_start(server):
    server.default = COUNT
    assert "bubblewrap" in task("adhoc", "--sandbox", "-y", "count", code=3, env={"PATH": "/nowhere"}).stderr
    assert not Path("made").exists()


def test_a_server_confines_adhoc_code_and_blocks(server):
    with serving("--auto-run", "--sandbox") as client:
        server.say(COUNT, python(f"def run():\n    {escape()}"), python(escape()), "Done.")
        assert client.post("/run_adhoc", json={"input": "count"}).json()["result"] == 40
        assert not client.post("/run_adhoc", json={"input": "escape"}).ok
        assert client.post("/completions", json={"messages": [{"role": "user", "content": "go"}]}).ok
    assert "Read-only file system" in server.last
    assert not (Path.home() / "x").exists()


def test_a_server_does_not_start_without_its_sandbox():
    done = command("serve", "--auto-run", "--sandbox", "--port", "0", env={"PATH": "/nowhere"})
    assert done.returncode == 1
    assert "bubblewrap" in done.stderr
