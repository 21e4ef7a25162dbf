"""What the tests and the benchmarks share."""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from generalagent import Agent
from generalagent.testing import ScriptedModel

KEY = "sk-test-0123456789abcdefghijklmnopqrstuv"
COMMAND = [str(Path(sys.executable).with_name("generalagent"))]
REPOSITORY = Path(__file__).parents[2]


def python(code):
    return f"```python run\n{code}\n```"


def shell(code):
    return f"```shell run\n{code}\n```"


def make_agent(workspace=None, **options):
    options.setdefault("model", ScriptedModel())
    options.setdefault("auto_run", "approve" not in options)
    return Agent.default(workspace, **options)


def turn(agent, *replies, text="go", events=None):
    """One turn, in an event loop of its own, in which the model says `replies`."""
    agent.model.replies = list(replies)
    return asyncio.run(agent.listen(text, (events if events is not None else []).append))


def act(agent, *blocks, **options):
    """Run blocks in one turn, and give the last one's result."""
    return turn(agent, *blocks, "Done.", **options).used_tools[-1].output.strip()


def sent(agent):
    """All the text of the model's latest request."""
    request = agent.model.requests[-1]
    return "\n".join([request.system, *(message.text for message in request.messages)])


def command(*arguments, stdin="", env=None, **options):
    """Run the installed command with no terminal."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=isinstance(stdin, str),
        start_new_session=True,
        env=os.environ | (env or {}),
        timeout=100,
        **options,
    )


def start(*arguments, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, start_new_session=True, **streams | options)


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pid_in(path):
    return int(eventually(lambda: Path(path).exists() and Path(path).read_text().strip()))


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())
