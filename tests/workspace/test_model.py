"""Random mixes of turns, restarts, undo, redo and fork, against a model that keeps whole copies."""

import asyncio
import os
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import act, make_agent, python, shell

KINDS = ["append", "alias", "shell", "write", "delete", "restart", "undo", "undo", "redo", "fork", "check"]
EMPTY = {"said": (), "items": None, "v": "", "files": {}}


def change(agent, state, kind, n, text):
    state = state | {"said": (*state["said"], text)}
    if kind in ("append", "alias"):
        start = "items = []; box = {'k': items}\n" if state["items"] is None else ""
        act(agent, python(start + ("items" if kind == "append" else "box['k']") + f".append({n})"), text=text)
        return state | {"items": [*(state["items"] or ()), n]}
    if kind == "shell":
        act(agent, shell(f"v=${{v}}{n}"), text=text)
        return state | {"v": f"{state['v']}{n}"}
    if kind == "write":
        act(agent, shell(f"echo {text} >> f{n}"), text=text)
        return state | {"files": state["files"] | {f"f{n}": state["files"].get(f"f{n}", "") + text + "\n"}}
    if kind == "delete":
        act(agent, shell(f"rm -f f{n}"), text=text)
        return state | {"files": {name: content for name, content in state["files"].items() if name != f"f{n}"}}
    used = act(agent, python("globals().get('items', 'None')"), text=text).strip("'")
    assert used == str(state["items"])
    return state


@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from(KINDS), st.integers(0, 2)), min_size=8, max_size=20))
def test_any_mix_matches_the_model(steps):
    base = Path(tempfile.mkdtemp())
    (base / "project").mkdir()
    os.chdir(base / "project")
    agent, past, future = make_agent(base / "w"), [EMPTY], []
    for number, (kind, n) in enumerate(steps):
        if kind in ("restart", "fork"):
            directory = agent.workspace.directory if kind == "restart" else asyncio.run(agent.fork(base / str(number)))
            agent.close()
            agent = make_agent(directory)
        elif kind == "undo":
            assert bool(asyncio.run(agent.undo())) == (len(past) > 1)
            future += [past.pop()] if len(past) > 1 else []
        elif kind == "redo":
            assert bool(asyncio.run(agent.redo())) == bool(future)
            past += [future.pop()] if future else []
        else:
            past.append(change(agent, past[-1], kind, n, f"turn{number}"))
            future.clear()
        assert {path.name: path.read_text() for path in Path().iterdir()} == past[-1]["files"]
        assert tuple(e.message.content for e in agent.workspace.log.all() if e.id == e.turn) == past[-1]["said"]
    change(agent, past[-1], "check", 0, "last")
    assert act(agent, shell("echo $v")) == past[-1]["v"]
    agent.close()
