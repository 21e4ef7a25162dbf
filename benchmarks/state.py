"""What saving costs beside big data, and what resuming costs after a long conversation."""

import asyncio
from statistics import median

from benchmarks.common import heading, report, scratch, size_of, timed
from generalagent.messages import Message
from generalagent.testing import ScriptedModel
from tests.support import act, make_agent, python, turn

BIG = """import numpy as np
class Row:
    def __init__(self, n): self.n = n
array = np.random.default_rng(0).random(50_000_000)
rows = [Row(n) for n in range(1_000_000)]
"""


def big_data(base):
    empty, big = make_agent(base / "empty"), make_agent(base / "big")
    act(empty, python("n = 0"))
    first = timed(act, big, python(BIG + "n = 0"))
    before = size_of(base / "big")
    pairs = [[timed(act, agent, python("n += 1")) for agent in (empty, big)] for _ in range(30)]
    reading = timed(act, big, python("array.sum()"))
    alone, beside = (median(times) for times in zip(*pairs, strict=True))
    report("Step beside big data / step in an empty workspace", beside / alone, 2, f"{beside * 1000:.1f} ms")
    report("MB added by 30 such steps and one that reads the array", (size_of(base / "big") - before) / 1e6, 5)
    report("Seconds to make and first save the data", first)
    report("Seconds for the step that reads the array", reading)
    big.close()
    big = make_agent(base / "big")
    assert act(big, python("n, len(rows), array.nbytes")) == "(30, 1000000, 400000000)"


def resume(base):
    def model():
        return ScriptedModel(context_tokens=16_000)

    for count in (2_000, 20_000):
        agent = make_agent(base / str(count), model=model())
        for number in range(count):
            message = Message("assistant" if number % 2 else "user", f"Message {number}: " + "some words " * 15)
            agent.workspace.append(message, begins_turn=message.role == "user")
        turn(agent, "A summary.", "ok")
        turn(agent, "ok")
        agent.close()

    def once(count):
        agent = make_agent(base / str(count), model=model())
        turn(agent, "ok")
        asyncio.run(agent.undo())
        agent.close()

    pairs = [[timed(once, count) for count in (2_000, 20_000)] for _ in range(30)]
    short, long = (median(times) for times in zip(*pairs, strict=True))
    report("Resume 20,000 messages / resume 2,000", long / short, 1.2, f"{long * 1000:.1f} ms")


if __name__ == "__main__":
    heading("Saved state")
    with scratch() as folder:
        big_data(folder)
        resume(folder)
