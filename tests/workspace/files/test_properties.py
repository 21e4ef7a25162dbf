"""Random changes to a folder: the fast watcher agrees with a scan, and no content ever becomes unreachable."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generalagent import Agent
from generalagent.errors import WorkspaceError
from generalagent.settings import Settings
from generalagent.testing import ScriptedModel
from generalagent.workspace.files.inotify import Inotify
from generalagent.workspace.files.lookout import Lookout
from generalagent.workspace.files.stamps import ABSENT
from generalagent.workspace.files.survey import Survey
from tests.support import turn
from tests.support.undoing import Doing, redo, restore, return_to, tree, undo


def write(path, other, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def append(path, other, text):
    with path.open("a") as file:
        file.write(text)


def save_as_editors_do(path, other, text):
    Path("../draft").write_text(text)
    os.replace("../draft", path)


def remove(path, other, text):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def move_out_and_back(path, other, text):
    away = Path("..", text)
    path.rename(away)
    if away.is_dir() and not away.is_symlink():
        (away / "a").write_text(text)
    away.rename(other)


OPERATIONS = {
    "write": write,
    "write again": write,
    "append": append,
    "save": save_as_editors_do,
    "remove": remove,
    "mkdir": lambda path, other, text: path.mkdir(parents=True),
    "rename": lambda path, other, text: path.rename(other),
    "copy": lambda path, other, text: shutil.copytree(path, other, True) if path not in other.parents else None,
    "symlink": lambda path, other, text: path.symlink_to(other.name),
    "link": lambda path, other, text: os.link(path, other, follow_symlinks=False),
    "chmod": lambda path, other, text: path.chmod(0o700 if len(text) % 2 else 0o755),
    "out and back": move_out_and_back,
}


def changes(names):
    paths = st.lists(st.sampled_from(names), min_size=1, max_size=3).map("/".join)
    return st.lists(st.tuples(st.sampled_from(list(OPERATIONS)), paths, paths), min_size=1, max_size=6)


def make(batch, label):
    for number, (operation, path, other) in enumerate(batch):
        with suppress(OSError):
            OPERATIONS[operation](Path(path), Path(other), f"{label}.{number};")


def new_project():
    project = Path(tempfile.mkdtemp()).resolve() / "project"
    project.mkdir()
    os.chdir(project)
    for name in ("a/a/a", "a/b", "b/a", "c"):
        write(Path(name), None, f"first {name}")
    return project


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
@settings(max_examples=300)
@given(st.lists(st.tuples(changes(["a", "a", "b", "b", "c", "pyvenv.cfg", "node_modules", ".git"]), st.booleans())))
def test_the_fast_watcher_and_a_scan_agree(batches):
    root = str(new_project())
    listing = {}
    lookout = Lookout(Survey(root, (), 1000), listing, Inotify.start(root))
    assert lookout.is_fast
    try:
        for number, (batch, is_accepted) in enumerate([([], True), *batches]):
            make(batch, number)
            found = lookout.differences(root)
            if any(change[0] == "link" for change in batch):  # one may have been written through and removed
                found = lookout.sweep() | found
            now = {path: stamp for path, stamp in (listing | found).items() if stamp != ABSENT}
            assert now == Survey(root, (), 1000).take(root, lambda folder: None)
            if is_accepted:
                listing.clear()
                listing.update(now)
                lookout.accepted(found)
    finally:
        lookout.close()


def contents(project):
    return {name: content for name, (_, content) in tree(project).items() if content is not False}


def is_restorable(agent, name, content):
    store = agent.workspace.changes.store
    wanted = os.fsencode(content)
    versions = [version.files.get(agent.workspace.root / name) for version in agent.history.versions(name)]
    return any(store.open(version.id).read() == wanted for version in versions if version)


def return_to_an_undone_turn(agent):
    for entries in agent.workspace.log.abandoned_turns()[:1]:
        return_to(agent, entries[0].message.content)


def restore_a_file(agent):
    with suppress(WorkspaceError):  # it has become a link since
        for name in agent.history.taken_away()[-1:]:
            restore(agent, name)


MOVES = {"undo": undo, "undo again": undo, "redo": redo, "return": return_to_an_undone_turn, "restore": restore_a_file}
KINDS = ["turn", "turn", "turn with two actions", "outside", *MOVES]


def do_turn(agent, doing, batches, label):
    pending = list(enumerate(batches))

    def work():
        number, batch = pending.pop(0)
        make(batch, f"{label}.{number}")

    doing.work = work
    turn(agent, *["<do>"] * len(batches), "Done.", text=f"turn {label}")


def new_agent(project, doing):
    no_room = replace(Settings(), snapshot_mb=0)
    return Agent(
        project.parent / "w", output_interpreters=[doing], model=ScriptedModel(), auto_run=True, settings=no_room
    )


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(KINDS), changes(["a", "b", "c"])), min_size=6, max_size=20))
def test_no_content_that_a_move_took_away_becomes_unreachable(steps):
    project = new_project()
    doing = Doing()
    agent = new_agent(project, doing)
    taken = set()
    try:
        for number, (kind, batch) in enumerate(steps):
            before = contents(project)
            if kind == "outside":
                make(batch, number)
            elif kind in MOVES:
                with suppress(WorkspaceError):  # an old snapshot was pruned
                    MOVES[kind](agent)
                taken |= before.items() - contents(project).items()
            else:
                do_turn(agent, doing, [batch[:2], batch[2:]] if "two" in kind else [batch], number)
        assert [(name, content) for name, content in taken if not is_restorable(agent, name, content)] == []
    finally:
        agent.close()


@settings(max_examples=20)
@given(st.lists(changes(["a", "b", "c"]), min_size=1, max_size=3))
def test_with_nobody_else_at_work_undo_and_redo_are_exact(batches):
    project = new_project()
    doing = Doing()
    agent = new_agent(project, doing)
    try:
        before = tree(project)
        do_turn(agent, doing, batches, 0)
        after = tree(project)
        undo(agent)
        undone = tree(project)
        redo(agent)
        assert (undone, tree(project)) == (before, after)
    finally:
        agent.close()
