"""The real acpx, a client that is not built on our SDK. It is on npm, and needs Node 22."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import COMMAND, KEY, alive, eventually, python, shell
from tests.support.server import ModelServer

pytestmark = [
    pytest.mark.skipif(not (os.environ.get("ACPX_REQUIRED") or shutil.which("acpx")), reason="acpx is not installed"),
    pytest.mark.xdist_group("acpx"),
    pytest.mark.timeout(300),
]


class Acpx:
    def __init__(self, server, pids):
        self._env = os.environ | {"OPENAI_API_BASE": server.url, "OPENAI_API_KEY": KEY}
        self._pids = pids
        self._agent = shlex.join(["sh", "-c", f'echo $$ $PPID >>{shlex.quote(str(pids))}; exec "$0" acp', *COMMAND])

    def start(self, *arguments):
        command = ["acpx", "--agent", self._agent, "--format", "json", "--ttl", "1", *arguments]
        return subprocess.Popen(command, env=self._env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)

    def run(self, *arguments):
        return messages_of(self.start(*arguments))

    def wait_for_agents_to_end(self):
        """It keeps one for a second after a prompt, and loses a prompt that comes just as it lets go."""
        eventually(lambda: not any(map(alive, self._pids.read_text().split())), 60)


def messages_of(process):
    output, _ = process.communicate(timeout=120)
    return [json.loads(line) for line in output.splitlines()]


def methods(messages):
    return [message["method"] for message in messages if "method" in message]


def stop_reason(messages):
    results = [message.get("result") or {} for message in messages]
    return next(result["stopReason"] for result in results if "stopReason" in result)


def last_result(messages):
    updates = [message["params"]["update"] for message in messages if message.get("method") == "session/update"]
    return [update["rawOutput"] for update in updates if "rawOutput" in update][-1]


@pytest.fixture(scope="module")
def seen(isolated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("acpx")
    with isolated(folder) as project, ModelServer() as server:
        acpx = Acpx(server, folder / "pids")
        acpx.run("sessions", "new")
        try:
            server.say(python("fruit = 'pl' + 'um'\nopen('allowed', 'w').close()"), "Kept.")
            allowed = acpx.run("--approve-all", "prompt", "Keep a fruit")
            server.say(shell("touch denied"))
            denied = acpx.run("--deny-all", "exec", "Touch it")
            acpx.wait_for_agents_to_end()
            server.say(shell("touch began; sleep 600"))
            waiting = acpx.start("--approve-all", "prompt", "Wait")
            eventually(Path("began").exists, 100)
            acpx.run("cancel")
            cancelled = messages_of(waiting)
            acpx.wait_for_agents_to_end()
            server.say(python("print(fruit)"), "A plum.")
            loaded = acpx.run("--approve-all", "prompt", "Which fruit?")
        finally:
            acpx.run("sessions", "close")
            acpx.wait_for_agents_to_end()
    return SimpleNamespace(
        project=project, allowed=allowed, denied=denied, cancelled=cancelled, loaded=loaded, request=server.last
    )


def test_an_allowed_action_runs(seen):
    assert "session/request_permission" in methods(seen.allowed)
    assert (seen.project / "allowed").exists()


def test_a_denied_action_does_not(seen):
    assert last_result(seen.denied)["status"] == "declined"
    assert not (seen.project / "denied").exists()


def test_a_cancel_stops_the_block(seen):
    assert stop_reason(seen.cancelled) == "cancelled"
    assert last_result(seen.cancelled)["status"] == "interrupted"


def test_a_new_process_loads_the_session(seen):
    """When a load fails, acpx silently makes a new session."""
    assert "session/load" in methods(seen.loaded)
    assert "session/new" not in methods(seen.loaded)


def test_the_loaded_session_has_its_conversation(seen):
    assert "Keep a fruit" in seen.request


def test_the_loaded_session_has_its_variables(seen):
    assert last_result(seen.loaded)["output"].strip() == "plum"
