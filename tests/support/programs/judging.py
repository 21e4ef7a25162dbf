"""Runs a program in an Agent, with its breaks, and in plain Python without them, and compares the two."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, closing
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from generalagent.events import Notice
from tests.support import make_agent, python, turn
from tests.support.programs.generating import BREAKS

HERE = Path(__file__).parent
SAME = "same"
NAMED = "named"
FAILED_TO_LOAD = "failed to load"
SILENT = "silent"


@dataclass(frozen=True)
class Verdict:
    """How a run went. `named` means that the worker said it could not keep something that we expect it to keep."""

    kind: str
    symptom: str = ""
    detail: str = ""
    step: int | None = None

    def __str__(self):
        return f"{self.kind}, {self.symptom}: {self.detail}" if self.symptom else self.kind


@dataclass(frozen=True)
class Shown:
    """What one block showed. `warnings` has the texts of the notices that came with it."""

    output: str
    failed: bool
    warnings: tuple = ()

    @property
    def named(self):
        """The places that the block's notices say cannot be saved."""
        return [place for text in self.warnings if text.startswith("These cannot be saved") for place in places(text)]

    @property
    def load_failures(self):
        return [text for text in self.warnings if text.startswith("Could not restore")]


def places(text):
    """The places in a list such as `a (reason), b['key'] (reason)`."""
    count = 1
    while count:
        text, count = re.subn(r"\([^()]*\)", "\0", text)
    return re.findall(r"([A-Za-z_](?:[\w.]|\[[^\]]*\])*) \0", text)


def run_block(agent, code):
    """Run one block as a turn of its own."""
    events = []
    used = turn(agent, python(code), "Done.", events=events).used_tools[-1]
    warnings = tuple(event.text for event in events if isinstance(event, Notice) and event.warning)
    return Shown(used.output.strip(), used.status != "done", warnings)


def judge(steps):
    """The first thing that goes wrong with a program, or that it is the same."""
    with tempfile.TemporaryDirectory() as name:
        plain = new_project(Path(name, "plain"))
        ours = new_project(Path(name, "ours"))
        expected = run_straight(steps, plain)
        with chdir(ours), closing(run_with_breaks(steps, ours)) as results:
            for number, shown in results:
                verdict = check_notices(steps[number], shown, expected.get(number))
                verdict = verdict or check_output(steps[number], shown, expected.get(number))
                if not verdict and steps[number].kind == "observe":
                    verdict = check_observation(number, ours, plain)
                if verdict:
                    return replace(verdict, detail=f"at step {number}, {verdict.detail}", step=number)
    return Verdict(SAME)


def new_project(folder):
    project = folder / "project"
    project.mkdir(parents=True)
    for name in ("shop.py", "observer.py"):
        shutil.copy(HERE / name, project)
    return project


def code_of(step, number):
    if step.kind == "observe":
        getters = "".join(f", {name}=lambda: {name}" for name in step.lines)
        return f"__import__('observer').observe({number}{getters})"
    return "\n".join([*step.lines, "pass"])  # a block would print the value of a last expression


def run_straight(steps, project):
    """What plain Python shows for each step that it has a part in, by the step's number."""
    blocks = {number: code_of(step, number) for number, step in enumerate(steps) if step.kind in ("run", "observe")}
    finished = subprocess.run(
        [sys.executable, str(HERE / "straight.py")],
        input=json.dumps(list(blocks.values())),
        stdout=subprocess.PIPE,
        text=True,
        cwd=project,
        check=True,
        timeout=100,
    )
    results = [Shown(output.strip(), failed) for output, failed in json.loads(finished.stdout)]
    return dict(zip(blocks, results, strict=True))


def run_with_breaks(steps, project):
    """Yields the number of each step that is a block, and what it showed."""
    workspace = project.parent / "workspace"
    agent = make_agent(workspace)
    try:
        for number, step in enumerate(steps):
            if step.kind not in BREAKS:
                yield number, run_block(agent, code_of(step, number))
            elif step.kind == "undone":
                run_block(agent, code_of(step, number))
                asyncio.run(agent.undo())
            elif step.kind == "redo":
                asyncio.run(agent.undo())
                asyncio.run(agent.redo())
            else:
                if step.kind == "fork":
                    workspace = asyncio.run(agent.fork(project.parent / f"fork-{number}"))
                agent.close()
                agent = make_agent(workspace)
    finally:
        agent.close()


def check_notices(step, shown, expected):
    if shown.load_failures:
        return Verdict(FAILED_TO_LOAD, "a notice", shown.load_failures[0])
    if any("lost_" not in place for place in shown.named):
        return Verdict(NAMED, "a notice", " ".join(shown.warnings))
    if step.kind != "run" or expected.failed:
        return None
    for key in re.findall(r"lost_\d+", "\n".join(step.lines)):
        if not any(re.search(rf"\b{key}\b", place) for place in shown.named):
            return Verdict(SILENT, "not told", f"{key} is not named. The warnings were {shown.warnings}")
    return None


def check_output(step, shown, expected):
    if step.kind == "use_lost":
        return None if shown.failed else Verdict(SILENT, "no error", f"{step.lines[0]} worked after a break")
    if shown.failed != expected.failed:
        return Verdict(SILENT, "an error", f"expected {expected.output[-200:]!r}, got {shown.output[-400:]!r}")
    if shown.failed:
        return None  # only ours has a traceback
    return first_difference("output", expected.output, shown.output)


def check_observation(number, ours, plain):
    name = f"observed-{number}.txt"
    return first_difference("state", (plain.parent / name).read_text(), (ours.parent / name).read_text())


def first_difference(symptom, expected, actual):
    for wanted, got in zip_longest(expected.splitlines(), actual.splitlines()):
        if wanted != got:
            return Verdict(SILENT, symptom, f"expected {wanted!r}, got {got!r}")
    return None


def shrink(steps, verdict, seconds):
    """A smaller program with the same symptom, and its verdict. It drops steps, then lines, until time is up."""
    deadline = time.monotonic() + seconds

    def reduce(items, program_with):
        nonlocal verdict
        size = max(len(items) // 2, 1)
        while size:
            for start in reversed(range(0, len(items), size)):
                if time.monotonic() > deadline:
                    return items
                fewer = items[:start] + items[start + size :]
                found = judge(program_with(fewer))
                if (found.kind, found.symptom) == (verdict.kind, verdict.symptom):
                    items = fewer
                    verdict = found
            size //= 2
        return items

    def with_lines(kept):
        return [
            replace(step, lines=tuple(line for owner, line in kept if owner == number))
            for number, step in enumerate(steps)
        ]

    def without_empty(program):
        return [step for step in program if step.lines or step.kind in BREAKS]

    steps = reduce(steps[: verdict.step + 1], list)
    lines = [(number, line) for number, step in enumerate(steps) for line in step.lines]
    lines = reduce(lines, lambda kept: without_empty(with_lines(kept)))
    return without_empty(with_lines(lines)), verdict
