"""Typing at a prompt on a dumb terminal."""

import sys

import pytest

from tests.support.scenario import scenario
from tests.support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("terminal-prompting")

# After its first prompt it stands still until told to go on, as a process does on a busy machine.
PROGRAM = """
import asyncio, os, sys, time
from generalagent.terminal.editor import Editor
from generalagent.terminal.prompting import Prompter

def flush_and_stall(flush=sys.stdout.flush):
    flush()
    while not os.path.exists("go-on"):
        time.sleep(0.01)

async def main():
    sys.stdout.flush = flush_and_stall
    print("got", await Editor(None, None).read("", "", lambda: None))
    print("got", await Prompter().read("draft: ", "plum", lambda: open("started", "w").close()))
    print("length", len(await Prompter(lambda text: text.startswith("sk-")).read("key: ")))

asyncio.run(main())
"""


@scenario
def dumb(seen, server, project):
    with Terminal("-c", PROGRAM, program=[sys.executable], env={"TERM": "dumb"}) as seen.terminal:
        seen.terminal.wait(r"\A>").keys("pear\r")
        (project / "go-on").touch()
        seen.terminal.wait("draft:").keys("x\x7fs\r")
        seen.terminal.wait("key:").keys("sk-secret\r").status()


def test_enter_sends_as_soon_as_the_prompt_is_shown(dumb):
    assert "> pear\ngot pear\n" in dumb.terminal.text


def test_a_draft_and_its_corrections_are_shown(dumb):
    assert "draft: plums\ngot plums\n" in dumb.terminal.text


def test_the_work_that_waits_for_the_prompt_is_started(dumb):
    assert (dumb.project / "started").exists()


def test_a_secret_is_shown_as_stars(dumb):
    assert "key: *********\nlength 9" in dumb.terminal.text


def test_a_secret_never_reaches_the_terminal(dumb):
    assert "secret" not in dumb.terminal.raw
