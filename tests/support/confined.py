"""Agents in a real sandbox, for a user who is never expected to be asked."""

import asyncio
import os
import shutil
import subprocess
from functools import cache

import pytest

from tests.support import make_agent, shell, turn


@cache
def _can_start():
    command = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
    return bool(shutil.which("bwrap")) and subprocess.run(command, capture_output=True).returncode == 0


needs_sandbox = pytest.mark.skipif(
    not (os.environ.get("SANDBOX_REQUIRED") or _can_start()), reason="bubblewrap cannot start here"
)


def nobody(action):
    raise AssertionError(f"The user was asked about: {action.preview}")


def confined_agent(workspace=None, **options):
    agent = make_agent(workspace, **{"sandbox": True, "approve": nobody} | options)
    assert agent.is_sandboxed, agent.take_notices()
    return agent


def run_inside(agent, command):
    """Give the `UsedTool` of one shell block."""
    return turn(agent, shell(command), "Done.").used_tools[-1]


class User:
    """An approver who gives one answer, after some seconds, and keeps the questions."""

    def __init__(self, answer=True, seconds=0):
        self.answer = answer
        self.seconds = seconds
        self.asked = []

    async def __call__(self, action):
        self.asked.append(action.text)
        await asyncio.sleep(self.seconds)
        return self.answer
