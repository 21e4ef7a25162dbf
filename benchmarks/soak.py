"""Kills the agent with SIGKILL at random instants, and checks that no finished step is lost and none runs twice.

Step N writes N to a ledger outside the project, then adds it to a Python list or a shell variable, and to a file in
the project. After each kill the workspace is opened and its live state is compared with the log and the ledger.
"""

import argparse
import os
import random
import re
import signal
import subprocess
import sys
import time
from collections import Counter

import psutil

from benchmarks.common import heading, scratch
from generalagent.testing import ScriptedModel
from tests.support import REPOSITORY, act, alive, eventually, make_agent, python, shell

KILLS_PER_WORKSPACE = 25


def block(number, ledger):
    if number % 2:
        return shell(f'echo {number} >> {ledger}; seen="$seen {number}"; echo {number} >> file')
    return python(
        f"print({number}, file=open({str(ledger)!r}, 'a'), flush=True)\n"
        f"seen = [*globals().get('seen', ()), {number}]\nprint({number}, file=open('file', 'a'), flush=True)"
    )


def victim(workspace, ledger, first):
    print(flush=True)
    agent = make_agent(workspace, model=ScriptedModel(context_tokens=10**8))
    for number in range(first, first + 9_000, 3):
        act(agent, *(block(number + step, ledger) for step in range(3)))


def check(workspace, ledger, tally, excused):
    agent = make_agent(workspace, model=ScriptedModel(context_tokens=10**8))
    state_missing = any("before the state" in note for note in agent.session.notes)
    messages = [entry.message for entry in agent.workspace.log.all()]
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        assert not (message.role == "assistant" and message.name) or following.kind == "result", "invalid history"
    steps = {int(re.search(r"\d+", m.action)[0]): m.status for m in messages if str(ledger) in m.action}
    assert set(steps.values()) <= {"done", "interrupted"}, steps
    done = [number for number, status in steps.items() if status == "done"]
    if state_missing and done:  # reported to the user and the model as unfinished
        excused.add(done[-1])
    printed = act(agent, python("print(*globals().get('seen', ()))")) + " " + act(agent, shell("echo $seen"))
    agent.close()
    live, ran = Counter(map(int, printed.split())), Counter(map(int, ledger.read_text().split()))
    tally["lost"] += len(set(done) - excused - set(live))
    tally["rerun"] += sum(count > 1 for count in (ran | live).values())
    tally["ran with no record"] += len(set(ran) - set(steps))
    tally["kills between a result and its state"] += state_missing
    return steps


def soak(kills):
    chance, tally = random.Random(0), Counter()
    for batch in range(0, kills, KILLS_PER_WORKSPACE):
        with scratch() as base:
            (ledger := base / "ledger").touch()
            excused = set()
            for kill in range(min(KILLS_PER_WORKSPACE, kills - batch)):
                arguments = ["-m", "benchmarks.soak", "--victim", base / "w", ledger, str(kill * 10_000)]
                env = os.environ | {"PYTHONPATH": str(REPOSITORY)}
                with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, env=env) as child:
                    child.stdout.readline()
                    time.sleep(chance.uniform(0, 0.6))
                    children = [process.pid for process in psutil.Process(child.pid).children(recursive=True)]
                    child.kill()
                assert child.returncode == -signal.SIGKILL
                eventually(lambda children=children: not any(map(alive, children)))
                steps = check(base / "w", ledger, tally, excused)
            tally.update(f"steps {status}" for status in steps.values())
    for name, count in tally.items():
        print(f"  {name}: {count}")
    return tally["lost"] + tally["rerun"] + tally["ran with no record"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--victim", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.victim:
        victim(options.victim[0], options.victim[1], int(options.victim[2]))
    heading(f"{options.kills} kills")
    sys.exit(1 if soak(options.kills) else 0)
