"""Undo gives back what git showed before the turn, and redo what it showed after."""

import random

import pytest

from tests.support.repository import empty_repo

TWO_STASHES = "echo 1 > a; git stash -q; echo 2 > a; git stash -q"
EVERY_PART = """
git branch -m main/inner; git stash drop -q 'stash@{1}'; git checkout -qb new side; save d
git rebase -r main/inner || true; echo x > e; git add -N e
"""
TURNS = {
    "commit": ("", "save d"),
    "amend": ("", "echo x > b; git commit -qa --amend -m other"),
    "switch": ("", "git checkout -q side"),
    "new branch": ("", "git checkout -qb new; save d"),
    "detach": ("", "git checkout -q --detach side; save d"),
    "attach": ("git checkout -q --detach; save d", "git checkout -q side"),
    "orphan": ("", "git checkout -q --orphan fresh"),
    "delete branch": ("git branch -q --set-upstream-to main side", "git branch -qD side"),
    "rename": ("git branch -q --set-upstream-to side", "git branch -m trunk"),
    "rename into folder": ("", "git branch -m main/inner"),
    "reset": ("echo x > b; git add b", "git reset -q --hard HEAD~1"),
    "tags": ("git tag -am old old", "git tag -d old; git tag -am new new; git tag light"),
    "notes": ("", "git notes add -m note"),
    "stage": ("echo 1 > b; git add b", "echo 2 > b; git add b; git rm -q a"),
    "file to folder": ("", "git rm -q a; mkdir a; echo x > a/x; git add a"),
    "intent": ("echo x > d; touch e; git add e; git add -N d", "git add d; ln -s a f; git add -N f"),
    "flags": ("git update-index --skip-worktree a", "git update-index --no-skip-worktree a --assume-unchanged b"),
    "stash": ("echo x > a; git add a; echo y > d", "git stash -qu"),
    "pop": (TWO_STASHES, "git stash pop -q"),
    "drop older": (TWO_STASHES, "git stash drop -q 'stash@{1}'"),
    "clear": (TWO_STASHES, "git stash clear"),
    "merge": ("", "! git merge side"),
    "finish merge": ("! git merge side", "save a both"),
    "resolve": ("! git merge side", "echo both > a; git add a"),
    "cherry-pick": ("", "! git cherry-pick side~1 side"),
    "revert": ("", "! git revert HEAD~2"),
    "rebase": ("git checkout -q side", "! git rebase main"),
    "rebase with merges": ("git checkout -q side", "! git rebase -r main"),
    "finish rebase": ("git checkout -q side; ! git rebase main", "echo both > a; git add a; git rebase --continue"),
    "abort rebase": ("git checkout -q side; ! git rebase --apply main", "git rebase --abort"),
    "bisect": ("", "git bisect start main main~2"),
}


def check_round_trip(repo, *scripts):
    before = repo.picture()
    repo.turn(*scripts)
    after = repo.picture()
    assert repo.undo().kept == []
    assert repo.picture() == before
    repo.collect_garbage()
    assert repo.redo().kept == []
    assert repo.picture() == after
    repo.sh("git fsck --full")


@pytest.mark.parametrize("name", TURNS)
def test_a_turn_goes_back_and_forth(repo, name):
    setup, script = TURNS[name]
    repo.sh(setup)
    check_round_trip(repo, script)


def test_in_every_kind_of_repository(any_repo):
    any_repo.sh(TWO_STASHES)
    check_round_trip(any_repo, EVERY_PART)


@pytest.mark.parametrize("backwards", [True, False])
def test_repeating_a_move_does_nothing(repo, backwards):
    repo.sh(TWO_STASHES)
    repo.turn(EVERY_PART)
    repo.move(backwards=True)
    repo.move(backwards)
    assert repo.move(backwards) == ([], [])


def test_what_a_redo_left_to_gc_comes_back(repo):
    before = repo.picture()
    repo.turn("git branch -qD side")
    repo.undo()
    repo.redo()
    repo.collect_garbage()
    repo.undo()
    assert repo.picture() == before


def test_the_first_commit(project):
    check_round_trip(empty_repo(project), "save a")


def test_a_sparse_index(repo):
    repo.sh("mkdir in out; save in/x; save out/x; git sparse-checkout set --sparse-index in")
    check_round_trip(repo, "save in/y")


def test_a_shallow_clone(repo):
    repo.sh('git clone -q --depth 1 "file://$PWD" ../clone; rm -rf .git; mv ../clone/.git .')
    check_round_trip(repo, "save d")


def test_names_stay_data(repo):
    script = r"""
    git update-ref 'refs/heads/--force' HEAD
    git checkout -qb '$(touch${IFS}ran);"x'$'\xff\xe2\x80\xa8'
    git branch -q --set-upstream-to side
    for name in --all ':(glob)*' $'new\nline\ttab' $'\xff'; do echo x > "./$name"; done
    git add .; git commit -qm odd
    echo x > '*'; echo y > other; git --literal-pathspecs add -N '*'
    """
    check_round_trip(repo, script)


@pytest.mark.parametrize("seed", range(3))
def test_a_turn_of_many_actions(repo, seed):
    scripts = [script for _, script in TURNS.values()] + ["git checkout -q main", "git pack-refs --all"]
    chosen = random.Random(seed).choices(scripts, k=6)
    check_round_trip(repo, *(f"({script}) || true" for script in chosen))


def test_two_turns_come_back_after_the_harshest_gc(repo):
    repo.turn("save d")
    first = repo.changes
    repo.turn("save e; echo staged > f; git add f")
    second = repo.changes
    repo.move()
    repo.changes = first
    repo.move()
    repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    repo.move(backwards=False)
    repo.changes = second
    repo.move(backwards=False)
    assert repo.sh("git show :f HEAD:e HEAD~:d") == "staged\ne\nd"


def test_an_operation_that_came_back_can_be_undone_in_its_turn(repo):
    repo.turn("! git cherry-pick side~1")
    first = repo.changes
    repo.turn("save a both; git reset -q")  # which leaves an ORIG_HEAD
    repo.move()
    repo.changes = first
    assert repo.move().kept == []


def test_the_reflog_tells_of_the_undo(repo):
    repo.turn("save d")
    repo.undo()
    assert repo.sh("git log -g -1 --format=%gs main") == "generalagent: undo"


def test_a_renamed_branch_keeps_its_reflog(repo):
    before = repo.sh("git log -g --format=%gs main")
    repo.turn("git branch -m trunk")
    repo.undo()
    assert repo.sh("git log -g --format=%gs main").endswith(before)


def test_the_phrases(repo):
    old = repo.id_of("main")
    repo.turn("save d; git checkout -qb new")
    done = [f"main is back at {old[:7]}", "HEAD is back on main", "new is removed", "the index is back"]
    assert repo.undo().done == done


def test_no_ref_of_ours_is_left(repo):
    before = repo.sh("git for-each-ref")
    repo.turn("save d")
    repo.undo()
    assert repo.sh("git for-each-ref") == before
