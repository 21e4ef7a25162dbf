"""Kills the agent with SIGKILL at random instants, and checks that no finished step is lost and none runs twice.

Step N writes N to a ledger outside the project, then adds it to a Python list or a shell variable, and to a file in
the project. The victim notes each result as it is shown. After each kill the workspace is opened, and its live state is
compared with the log, the ledger and what was shown. Then the last turn is undone, and the file is checked.

These saves are small, so each commits with its result. `--slow-saves` makes every one slow, which shows the result
first. Kills in that window are then expected, and the test is that each is reported and nothing else is lost.
"""

import argparse
import asyncio
import os
import random
import re
import signal
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path

import psutil

from benchmarks.common import heading, report, scratch
from generalagent.interpreter import Interpreter
from generalagent.loop import checkpoint
from generalagent.loop.recovery import STATE_NOT_SAVED
from generalagent.testing import ScriptedModel
from tests.support import alive, eventually, make_agent, python, shell, turn

KILLS_PER_WORKSPACE = 25
STEPS_PER_TURN = 3
# One kill in five is timed from the start, so that it can land in the opening or while Python and bash start.
# The others are timed from the end of the first turn, so that waiting for those does not flatter the figures.
EARLY_SHARE = 0.2
LATEST_EARLY_KILL = 0.2
LATEST_KILL = 0.1
# After some kills the resume is killed too. These are not counted.
RESUME_SHARE = 0.3
LATEST_KILL_OF_RESUME = 0.03

WINDOW = "Kills after a result was shown and before its state was saved"
RUNNING = "Kills while an action ran, which was marked interrupted"
ENDED = "Kills after an action and before its result was shown, likewise"
FAULTS = LOST, RERUN, UNRECORDED, MISREPORTED, INVALID, NOT_UNDONE = (
    "Finished steps lost",
    "Steps that ran twice",
    "Steps that ran with no record",
    "Interrupted steps whose state was kept, against what was said",
    "Actions with no result in the history",
    "Steps whose change to a file could not be undone",
)


@dataclass
class Scene:
    """One workspace, and what is known of it from outside."""

    workspace: Path
    ledger: Path
    shown: Path
    slow_saves: bool
    excused: set[int] = field(default_factory=set)  # reported to the user and the model as not saved
    accounted_for: set[int] = field(default_factory=set)  # steps that an earlier check has seen


class SlowToSave(Interpreter):
    async def settle(self):
        await asyncio.sleep(0.02)

    def save_state(self):
        return None


def open_agent(scene):
    extra = [SlowToSave()] if scene.slow_saves else []
    return make_agent(scene.workspace, output_interpreters=extra, model=ScriptedModel(context_tokens=10**8))


def block(number, ledger):
    if number % 2:
        return shell(f'echo {number} >> {ledger}; seen="$seen {number}"; echo {number} >> file')
    return python(
        f"print({number}, file=open({str(ledger)!r}, 'a'), flush=True)\n"
        f"try: seen.append({number})\n"  # not `globals()`, after which every variable is saved
        f"except NameError: seen = [{number}]\n"
        f"print({number}, file=open('file', 'a'), flush=True)"
    )


def number_in(action):
    return int(re.search(r"\d+", action)[0])


def numbers_in(text):
    return Counter(map(int, text.split()))


class Witness:
    """Takes the victim's events, and notes each result that it shows."""

    def __init__(self, path):
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND)

    def append(self, event):
        if event.type == "action_finished":
            os.write(self._file, b"%d\n" % number_in(event.input))


def be_victim(scene, first, warm):
    agent = open_agent(scene)
    witness = Witness(scene.shown)
    for number in range(first, first + 9_000, STEPS_PER_TURN):
        blocks = [block(number + step, scene.ledger) for step in range(STEPS_PER_TURN)]
        turn(agent, *blocks, "Done.", events=witness)
        if number == first:
            os.write(warm, b"!")


def resume_and_wait(scene):
    with closing(open_agent(scene)):
        signal.pause()


def forked(work, *arguments):
    """A victim is a fork, which spares it the imports."""
    pid = os.fork()
    if pid == 0:
        try:
            work(*arguments)
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    return pid


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    _, status = os.waitpid(pid, 0)
    assert os.waitstatus_to_exitcode(status) == -signal.SIGKILL, "the victim failed by itself"


def kill_a_resume(scene, chance):
    pid = forked(resume_and_wait, scene)
    time.sleep(chance.uniform(0, LATEST_KILL_OF_RESUME))
    kill(pid)


def kill_one(scene, first, chance):
    is_warm, warm = os.pipe()
    pid = forked(be_victim, scene, first, warm)
    os.close(warm)
    children = []
    if chance.random() < EARLY_SHARE:
        time.sleep(chance.uniform(0, LATEST_EARLY_KILL))
        children = psutil.Process(pid).children(recursive=True)
    else:
        os.read(is_warm, 1)
        with suppress(psutil.Error):
            children = psutil.Process(pid).children(recursive=True)
        time.sleep(chance.uniform(0, LATEST_KILL))
    kill(pid)
    os.close(is_warm)
    eventually(lambda: not any(alive(child.pid) for child in children))


def steps_in(messages, scene):
    """The result of each step, by its number."""
    return {number_in(message.action): message for message in messages if str(scene.ledger) in message.action}


def left_after_undo(agent, scene):
    """Undo the check's turn and the one before it, and redo them. Gives the undone steps that stayed in the file."""
    steps = steps_in(agent.workspace.log.messages(), scene)
    for _ in range(2):
        asyncio.run(agent.undo())
    undone = steps.keys() - steps_in(agent.workspace.log.messages(), scene).keys()
    file = Path("file")
    left = undone & numbers_in(file.read_text() if file.exists() else "").keys()
    for _ in range(2):
        asyncio.run(agent.redo())
    return left


def check(scene):
    """Counts what this kill did."""
    agent = open_agent(scene)
    messages = agent.workspace.log.messages()
    events = []
    probes = [python("print(*globals().get('seen', ()))"), shell("echo $seen")]
    used = turn(agent, *probes, "Done.", events=events).used_tools
    sent_now = agent.model.requests[0].messages[len(messages) :]
    not_undone = left_after_undo(agent, scene)
    agent.close()

    live = numbers_in(" ".join(each.output for each in used))
    ran = numbers_in(scene.ledger.read_text())
    shown = set(numbers_in(scene.shown.read_text()))
    results = steps_in(messages, scene)
    done = {number for number, message in results.items() if message.status == "done"}
    interrupted = {number for number, message in results.items() if message.status == "interrupted"}
    assert done | interrupted == results.keys()
    new = (results.keys() | ran.keys() | shown) - scene.accounted_for
    scene.accounted_for |= new

    told_user = any(event.type == "notice" and STATE_NOT_SAVED in event.text for event in events)
    told_model = any(STATE_NOT_SAVED in message.content for message in sent_now)
    if told_user and told_model and done:
        scene.excused.add(max(done))
    lost = (done | shown) - scene.excused - live.keys()
    scene.excused |= lost  # so that each is counted once

    tally = Counter()
    tally["steps"] = len(new & done)
    tally[LOST] = len(lost)
    tally[RERUN] = sum(count > 1 for count in (ran | live).values())
    tally[UNRECORDED] = len(new - results.keys())
    tally[MISREPORTED] = len(new & interrupted & live.keys())
    tally[NOT_UNDONE] = len(not_undone)
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        is_action = message.role == "assistant" and bool(message.name)
        tally[INVALID] += is_action and (following is None or following.kind != "result")
    # Whatever the log says: it is enough that the user saw the result, or could have read it there.
    tally[WINDOW] = int(bool((new & (shown | done)) - live.keys()))
    for number in new & interrupted:
        tally[ENDED if "just after" in results[number].content else RUNNING] += 1
    return tally


def soak_one_workspace(seed, kills, slow_saves):
    if slow_saves:
        checkpoint.QUICK = 0
    chance = random.Random(seed)
    tally = Counter()
    with scratch() as base:
        scene = Scene(base / "w", base / "ledger", base / "shown", slow_saves)
        scene.ledger.touch()
        scene.shown.touch()
        for number in range(kills):
            kill_one(scene, number * 10_000, chance)
            if chance.random() < RESUME_SHARE:
                kill_a_resume(scene, chance)
            tally += check(scene)
    return tally


def soak(kills, jobs, slow_saves):
    seeds = range(0, kills, KILLS_PER_WORKSPACE)
    counts = [min(KILLS_PER_WORKSPACE, kills - seed) for seed in seeds]
    with ProcessPoolExecutor(jobs) as pool:
        tally = sum(pool.map(soak_one_workspace, seeds, counts, repeat(slow_saves)), Counter())
    print(f"  Steps that ran to their result: {tally['steps']}")
    for name in (*FAULTS, RUNNING, ENDED, WINDOW):
        print(f"  {name}: {tally[name]}")
    share = 100 * tally[WINDOW] / kills
    report("Percent of kills in that last window", share, None if slow_saves else 5)
    return (slow_saves or share < 5) and not any(tally[name] for name in FAULTS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=2000)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="workspaces that are soaked at once")
    parser.add_argument("--slow-saves", action="store_true", help="show each result before its state is saved")
    options = parser.parse_args()
    heading(f"{options.kills} kills")
    sys.exit(0 if soak(options.kills, options.jobs, options.slow_saves) else 1)
