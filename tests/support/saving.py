"""Saves that a test can hold up, and agents that die at a chosen point."""

import asyncio
import os
import signal
import subprocess
import sys
import textwrap

from generalagent.interpreter import Interpreter
from tests.support import REPOSITORY, eventually, make_agent, python

COUNT = "<count/>"


class Gate:
    """A Python value whose saving stops half way, until the gate is opened."""

    def __init__(self, folder):
        self._reached = folder / "gate-reached"
        self._open = folder / "gate-open"

    def block(self, before):
        return python(
            f"{before}\n"
            "import os, time\n"
            "class Slow:\n"
            "    def __reduce__(self):\n"
            f"        open({str(self._reached)!r}, 'w').close()\n"
            f"        while not os.path.exists({str(self._open)!r}): time.sleep(0.01)\n"
            "        return int, ()\n"
            "slow = Slow()"
        )

    @property
    def is_reached(self):
        return self._reached.exists()

    def wait(self):
        eventually(self._reached.exists)

    def open(self):
        self._open.touch()


class Counter(Interpreter):
    """Counts its blocks. `while_saving` is called, and awaited if need be, in each save that follows one."""

    match_template = COUNT

    def __init__(self, while_saving=lambda counter: None):
        self.count = 0
        self.while_saving = while_saving
        self._unsaved = False

    def parse(self, string):
        self.count += 1
        self._unsaved = True
        return f"counted {self.count}", False

    async def settle(self):
        if self._unsaved and asyncio.iscoroutine(pending := self.while_saving(self)):
            await pending
        self._unsaved = False

    def save_state(self):
        return self.count

    def load_state(self, state):
        self.count = state
        self._unsaved = False


def resumed():
    """An agent on the workspace `w`, and its Counter."""
    counter = Counter()
    return make_agent("w", output_interpreters=[counter]), counter


def die(*arguments):
    os.kill(os.getpid(), signal.SIGKILL)


def run_program(code):
    """Run a program that has these helpers at hand, in a process of its own."""
    imports = (
        "import asyncio, os, signal\n"
        "from generalagent.loop import checkpoint\n"
        "from tests.support import act, make_agent, python, shell, turn\n"
        "from tests.support.saving import COUNT, Counter, die\n"
    )
    return subprocess.run(
        [sys.executable, "-c", imports + textwrap.dedent(code)],
        env=os.environ | {"PYTHONPATH": str(REPOSITORY)},
        capture_output=True,
        text=True,
        timeout=100,
    )


def warnings_in(events):
    return "\n".join(event.text for event in events if event.type == "notice" and event.warning)
