"""Whatever was done to the project unasked can be undone."""

import os
import random
import sqlite3
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from generalagent.errors import WorkspaceError
from generalagent.runtime.sandbox.git_folders import repository_around
from generalagent.settings import Settings
from generalagent.workspace.files.guard.covers import MOST_COVERS, arranged
from tests.support import act, alive, eventually, sent, shell, turn
from tests.support.confined import confined_agent, needs_sandbox, run_inside
from tests.support.scenes import LARGE, REPOSITORY, STATE, files, host, put
from tests.support.undoing import undo

pytestmark = needs_sandbox


def small_agent():
    return confined_agent(settings=replace(Settings(), undo_mb=1))


@pytest.mark.parametrize("command", ["echo > d/big", "rm -rf d", "mv d e; echo > e/big", "echo > .hg/store"])
def test_what_undo_cannot_take_back_is_read_only(command):
    put("d/big")
    put(".hg/store", b"history")
    run_inside(small_agent(), command)
    assert (Path("d/big").read_bytes(), Path(".hg/store").read_bytes()) == (LARGE, b"history")


def test_a_large_file_that_the_turn_made_can_be_removed():
    turn(small_agent(), shell("head -c 2000000 /dev/zero > download"), shell("rm download"), "Done.")
    assert not Path("download").exists()


def test_a_file_that_holds_a_key_is_read_only(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-fake-0123456789abcdefghij")
    put("notes", b"sk-fake-0123456789abcdefghij")
    run_inside(confined_agent(), "rm notes")
    assert Path("notes").exists()


def test_what_is_past_the_budget_outlives_the_removal_of_the_project():
    for number in range(30):
        put(f"d/{number}", random.Random(number).randbytes(90_000))
    before = files()
    agent = small_agent()
    run_inside(agent, 'rm -rf "$PWD"')
    undo(agent)
    assert files() == before


def test_a_cover_holds_for_a_shell_that_is_in_the_folder_already():
    agent = small_agent()
    run_inside(agent, "mkdir d; cd d")
    put("d/big")
    run_inside(agent, "echo > big")
    assert Path("d/big").read_bytes() == LARGE


@pytest.mark.parametrize("name", ["d/.ssh/id", "d/.generalagent/log"])
def test_credentials_and_other_workspaces_are_hidden(name):
    put(name, b"private words")
    assert "private words" not in run_inside(confined_agent(), f"cat {name}").output


def test_a_database_that_another_program_has_open_is_read_only():
    database = sqlite3.connect("shop.db")
    database.execute("CREATE TABLE t (x)")
    run_inside(confined_agent(), "rm shop.db")
    database.close()
    assert Path("shop.db").exists()


def test_many_covers_become_one():
    assert arranged([f"/p/d/{number}" for number in range(5000)], [], [], ["/p"]) == {"/p/d": "read-only"}


def test_nothing_runs_if_there_are_too_many_covers():
    with pytest.raises(WorkspaceError, match="Nothing ran"):
        arranged([f"/p/{number}" for number in range(MOST_COVERS + 1)], [], [], ["/p"])


ESCAPES = [
    ["touch d/CACHEDIR.TAG", "echo lost > d/f", "rm d/f"],
    ["head -c 2000000 /dev/zero >> d/f", "echo more >> d/f"],
    ["head -c 2000000 /dev/zero > download; rm d/f", "mv download other"],
    ["echo lost > d/f; chmod 000 d/f d"],
    ["rm d/f; mkfifo d/f"],
    ["ln d/f link", "echo lost > link"],
    ["mv d node_modules/", "rm -r node_modules/d"],
    ["mv d node_modules/", "mv node_modules/d .", "echo lost > d/f"],
    ["touch d/pyvenv.cfg", "mv d e", "mv e d", "echo lost > d/f"],
    ["ln d/f node_modules/link", "echo lost > node_modules/link", "rm node_modules/link"],
    ["""python3 -c 'import mmap; f = open("d/f", "r+b"); mmap.mmap(f.fileno(), 0)[:2] = b"no"'"""],
]


@pytest.mark.parametrize("commands", ESCAPES)
def test_an_action_does_not_escape_undo(commands):
    put("d/f", b"precious")
    Path("node_modules").mkdir()
    before = files()
    agent = small_agent()
    turn(agent, *map(shell, commands), "Done.")
    assert files() != before
    undo(agent)
    assert files() == before


@pytest.mark.parametrize("place", [".", "src", "../linked"])
def test_git_works_inside(place, monkeypatch):
    host(f"{REPOSITORY}; git commit -qm c; git worktree add -q ../linked side")
    monkeypatch.chdir(place)
    work = "git switch -qc new && echo x > x && git add x && git stash -q && git stash pop -q && git commit -qm x"
    result = run_inside(confined_agent(), f"{work} && git merge -q main && git gc -q && echo worked")
    assert "worked" in result.output
    assert host("git log --grep=^x --format='%an %s'") == "Ada x\n"


def test_a_git_file_does_not_open_another_repository():
    host(f"mkdir ../other; cd ../other; {REPOSITORY}")
    Path(".git").write_text("gitdir: ../other/.git\n")
    assert repository_around(Path.cwd()) == ([], [])


def test_a_reset_from_a_subfolder_is_undone(monkeypatch):
    host(REPOSITORY)
    monkeypatch.chdir("src")
    before = host(STATE)
    agent = confined_agent()
    run_inside(agent, "git reset -q --hard HEAD~; git reset -q HEAD")
    undo(agent)
    assert host(STATE) == before


SCRIPT = "printf '#!/bin/sh\\ntouch %s/ran\\n' $PWD > s; chmod +x s; "
MONITOR = "printf '[core]\\nfsmonitor = %s/s\\n' $PWD >>"
SUBMODULE = "git clone -q . ../m; git -c protocol.file.allow=always submodule -q add $PWD/../m m"
TRAPS = [
    ("", f"{MONITOR} .git/config"),
    ("rm -r .git/hooks", "mkdir -p .git/hooks; cp s .git/hooks/pre-commit"),
    ("git config core.hooksPath hooks; mkdir hooks", "cp s hooks/pre-commit"),
    ("git config core.hooksPath hooks", "mkdir hooks; cp s hooks/pre-commit"),
    ("touch more; git config include.path ../more", f"{MONITOR} more"),
    ("git config extensions.worktreeConfig true", f"{MONITOR} .git/config.worktree"),
    ("", f"cp -r .git copy; {MONITOR} copy/config; echo ../copy > .git/commondir"),
    ("", f"cp -r .git copy; {MONITOR} copy/config; mv .git old && mv copy .git"),
    ("", f"git init -q n; git -C n commit -q --allow-empty -m n; git add n; {MONITOR} n/.git/config"),
    (
        "",
        f"n=node_modules/n; git init -q $n; git -C $n commit --allow-empty -m n; git add $n; {MONITOR} $n/.git/config",
    ),
    (SUBMODULE, f"{MONITOR} .git/modules/m/config"),
    (SUBMODULE, f"cp -r .git/modules/m copy; {MONITOR} copy/config; echo gitdir: ../copy > m/.git"),
]


@pytest.mark.parametrize(("setup", "trap"), TRAPS)
def test_git_in_the_host_runs_nothing_that_was_written_inside(setup, trap):
    host(REPOSITORY)
    agent = confined_agent()
    run_inside(agent, "true")
    host(f"git config user.name Grace; {setup}")
    run_inside(agent, SCRIPT + trap)
    host("git status; git commit --allow-empty -m next")
    assert not Path("ran").exists()


def test_a_repository_made_inside_can_be_configured():
    turn(confined_agent(), shell("git init -q"), shell("git config user.name Grace"), "Done.")
    assert host("git config user.name") == "Grace\n"


def test_the_repository_survives_its_removal():
    host(REPOSITORY)
    before = host(f"{STATE}; git reflog")
    run_inside(confined_agent(), "rm -rf .git")
    assert host(f"{STATE}; git reflog") == before


@pytest.mark.parametrize(
    ("depth", "command"),
    [(9, "git fetch -q --depth=1 file://$PWD main; git gc -q --prune=now"), (1, "rm .git/shallow")],
)
def test_history_ends_where_it_did(depth, command):
    host(f"mkdir ../origin; cd ../origin; {REPOSITORY}; git clone -q --depth={depth} file://$PWD ../project")
    before = host(STATE)
    agent = confined_agent()
    run_inside(agent, command)
    undo(agent)
    assert host(STATE) == before


def test_a_shallow_clone_can_be_deepened():
    host(f"mkdir origin; cd origin; {REPOSITORY}; git clone -q --depth=1 file://$PWD ../clone")
    run_inside(confined_agent(), "git -C clone fetch --unshallow")
    assert host("git -C clone log --format=%s") == "two\none\n"


def test_a_repository_that_is_too_large_is_read_only_and_the_model_is_told():
    put("noise", random.Random(0).randbytes(1_200_000))
    host(REPOSITORY)
    agent = small_agent()
    assert "Read-only" in act(agent, shell("git branch new"))
    assert "Too large for undo" in str(sent(agent))


def test_a_link_in_the_git_folder_is_not_followed(tmp_path):
    host(REPOSITORY)
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    agent = confined_agent()
    run_inside(agent, f"rm -r .git/refs/heads; ln -s {elsewhere} .git/refs/heads")
    undo(agent)
    assert os.listdir(elsewhere) == []


def test_undo_runs_no_git_from_the_project(monkeypatch):
    host(REPOSITORY)
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    run_inside(confined_agent(), f"git branch new; {SCRIPT} mkdir bin; mv s bin/git")
    assert not Path("ran").exists()


DESTRUCTIVE = [
    'rm -rf "$PWD"',
    "git reset -q --hard HEAD~; git branch -D side; git stash clear; git reflog expire --expire=now --all; "
    "git gc -q --prune=now",
    "chmod -R u+w .git/objects; find .git/objects -type f | xargs truncate -s 5",
    "echo junk > .git/index",
    "echo junk > .git/packed-refs",
    "git reflog expire --expire=now --all",
    "rm -rf nested",
    "git clean -fdxq",
    "mv src moved",
    "chmod 000 data",
    "git commit -qam more",
    "rm -rf .git/refs/heads .git/logs",
]
CRASHING = """import sys
from tests.support.confined import confined_agent, run_inside
run_inside(confined_agent(sys.argv[1]), 'rm -rf .git/* *; touch done; sleep 60')"""
PLACES = ["a", "src", "src/b", "data", "data/rows", "new", "data/new", "nested", "nested/a", "/tmp/away"]
ON_FILES = ["mv {} {}", "cp -a {} {}", "ln {} {}", "ln -s {} {}", "rm -rf {}", "echo x > {}", "chmod 000 {}"]


def random_blocks(seed):
    chance = random.Random(seed)
    commands = [form.format(*chance.sample(PLACES, 2)) for form in chance.choices(ON_FILES, k=7)]
    commands += chance.sample(DESTRUCTIVE, 3)
    chance.shuffle(commands)
    return ["; ".join(commands[start : start + 2]) for start in range(0, len(commands), 2)]


@pytest.mark.parametrize("commands", [*([command] for command in DESTRUCTIVE[:6]), *map(random_blocks, range(6))])
def test_destruction_is_undone(commands):
    host(f"{REPOSITORY}; mkdir nested; cd nested; {REPOSITORY}")
    state = f"{STATE}; cd nested; {STATE}"
    before = (files(), host(state))
    agent = confined_agent()
    turn(agent, *map(shell, commands), "Done.")
    undo(agent)
    assert (files(), host(state)) == before


@pytest.mark.parametrize("with_helpers", [False, True])
def test_destruction_is_undone_after_a_crash(tmp_path, with_helpers):
    host(REPOSITORY)
    before = (files(), host(STATE))
    workspace = tmp_path / "workspace"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    crashing = psutil.Popen([sys.executable, "-c", CRASHING, workspace], env=environment)
    eventually(Path("done").exists)
    helpers = crashing.children()
    for process in [*(helpers if with_helpers else []), crashing]:
        process.kill()
    crashing.wait()
    eventually(lambda: not any(alive(helper.pid) for helper in helpers))
    undo(confined_agent(workspace))
    assert (files(), host(STATE)) == before
