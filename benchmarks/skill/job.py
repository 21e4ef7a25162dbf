"""What a job is, how it is run, and helpers for judges."""

import asyncio
import csv
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import scratch
from generalagent import Agent
from generalagent.approval import Decision
from generalagent.errors import ModelError

_BUBBLEWRAP = ("bwrap", "--unshare-all", "--new-session", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev")
_is_confined = ContextVar("is_confined", default=False)
RESTART = object()  # between two messages: close the agent, and open its workspace again


@dataclass(frozen=True)
class Job:
    name: str
    files: dict[str, str | bytes]
    messages: list  # what the user says; a function among them is something that the user does
    judge: Callable[[str], bool]  # gets the last answer, and runs in the job's folder
    solution: list[str]  # the replies of a model that does it right
    near_miss: list[str]  # and of one that almost does
    kept: tuple[str, ...] = ()  # files that must not change
    only_explain: bool = False  # it fails if anything runs


@dataclass
class Score:
    passed: bool = False
    round_trips: int = 0
    approvals: int = 0
    actions: int = 0
    tokens: int = 0
    error: str = ""


def attempt(job, **options):
    """Run a job in a scratch folder, for a user who says yes to all that is asked."""
    score = Score()
    _is_confined.set(bool(options.get("sandbox")))

    def count(event):
        if event.type == "model_finished":
            score.round_trips += 1
            score.tokens += event.usage.total_tokens
        elif event.type == "action_started":
            score.actions += 1

    def approve(action):
        score.approvals += 1
        return Decision(not action.always_asks, for_all=True)  # nothing widens the sandbox

    async def work(workspace):
        agent = Agent.default(workspace, approve=approve, **options)
        if options.get("sandbox"):
            agent.require_sandbox()
        answer = ""
        try:
            for message in job.messages:
                if message is RESTART:
                    agent.close()
                    agent = Agent.default(workspace, approve=approve, **options)
                elif callable(message):
                    message()
                else:
                    answer = (await agent.listen(message, count)).text
        except ModelError as error:
            score.error = str(error)
        finally:
            agent.close()
        return answer

    with scratch() as base:
        contents = {name: data if isinstance(data, bytes) else data.encode() for name, data in job.files.items()}
        for name, data in contents.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(data)
        answer = asyncio.run(work(base / "workspace"))
        try:
            score.passed = bool(job.judge(answer)) and all(
                Path(name).read_bytes() == contents[name] for name in job.kept
            )
        except Exception:  # a missing or malformed output is a fail
            score.passed = False
    if job.only_explain and score.actions:
        score.passed = False
    return score


def text(name):
    return Path(name).read_text(encoding="utf-8-sig").strip()


def rows(name):
    return list(csv.reader(text(name).splitlines()))


def loaded(name):
    return json.loads(text(name))


def output(*command):
    """A judge runs what the model has written, so that is confined too if the job was."""
    if _is_confined.get():
        command = (*_BUBBLEWRAP, "--bind", os.getcwd(), os.getcwd(), *command)
    return subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout.strip()


def evaluates(code):
    """What Python code prints, in the job's folder."""
    return output(sys.executable, "-B", "-c", code)


def numbers(answer):
    return {float(found.replace(",", "")) for found in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", answer)}


def tree():
    """Each file's text, by its path."""
    return {str(path): text(path) for path in Path().rglob("*") if path.is_file() and "__pycache__" not in path.parts}


def edit(name, search, replacement):
    return f"```file edit {name}\n<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE\n```"


def write(name, content):
    return f"```file write {name}\n{content}\n```"
