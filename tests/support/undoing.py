"""Undo and its relatives without `await`, and ways to look at a project."""

import asyncio
import os
import subprocess
from dataclasses import replace

import psutil

from generalagent.interpreter import Interpreter
from generalagent.settings import Settings
from tests.support import make_agent, shell, turn


def undo(agent, **options):
    return asyncio.run(agent.undo(**options))


def redo(agent):
    return asyncio.run(agent.redo())


def restore(agent, path, version=None):
    return asyncio.run(agent.restore(path, version))


def return_to(agent, text):
    (number,) = [turn[0].id for turn in agent.workspace.log.abandoned_turns() if turn[0].message.content == text]
    return asyncio.run(agent.return_to(number))


def bang(agent, command):
    """What `!command` does in the chat."""
    return asyncio.run(agent.run_block(shell(command), lambda event: None, f"!{command}", approved=True))


def chat(agent, text="Hello."):
    """A turn with no action."""
    return turn(agent, "Hello.", text=text)


def sh(command):
    """What the user does, outside the agent."""
    return subprocess.run(["bash", "-ec", command], check=True, capture_output=True, text=True).stdout.strip()


def agent_with(workspace, **settings):
    return make_agent(workspace, settings=replace(Settings(), **settings))


def tree(folder):
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def keepers():
    commands = {child: child.as_dict(["cmdline"])["cmdline"] or () for child in psutil.Process().children()}
    return [child for child, words in commands.items() if "files.keeper" in " ".join(words)]


class Doing(Interpreter):
    """Runs a function of the test's as an action."""

    name = "doing"
    match_template = r"<do>"

    def __init__(self):
        self.work = lambda: None

    def parse(self, string):
        self.work()
        return "done", False
