"""What undo leaves alone, and how it names it."""

import pytest

from tests.support.repository import make_repo

PUSHED = "main (it has been pushed)"
FROM_ELSEWHERE = "git clone -q ../remote ../other; cd ../other; save theirs; git push -q"


@pytest.fixture
def cloned(repo):
    repo.add_remote()
    return repo


def test_a_branch_that_has_moved_since(repo):
    repo.turn("save d")
    repo.sh("save e")
    tip = repo.id_of("main")
    assert "main (it has moved since)" in repo.move().kept
    assert repo.id_of("main") == tip
    assert repo.staged() == []


def test_a_commit_of_the_users_between_two_actions(repo):
    first = repo.action("save d")
    repo.sh("save mine")
    repo.changes = [first, repo.action("save e")]
    assert "main (it has moved since)" in repo.move().kept


def test_head_stays_when_the_user_has_committed_on_the_new_branch(repo):
    repo.turn("git checkout -qb new")
    repo.sh("save mine")
    assert repo.move().kept == ["new (it has moved since)", "HEAD (it has moved since)"]


def test_a_new_branch_that_the_user_has_switched_to(repo):
    repo.turn("git branch new")
    repo.sh("git checkout -q new")
    assert repo.move() == ([], ["new (it is checked out)"])


def test_head_does_not_go_to_a_branch_that_is_gone(repo):
    repo.turn("git checkout -qb new")
    repo.sh("git branch -qD main")
    assert repo.move() == ([], ["HEAD (main is gone)", "new (it is checked out)"])


def test_a_name_that_is_taken_by_a_folder_of_branches(repo):
    repo.turn("git branch -qD side; git tag t")
    repo.sh("git branch side/x")
    assert repo.move() == (["tag t is removed"], ["side (another ref's name is in the way)"])


@pytest.mark.parametrize(
    "scripts",
    [
        ["save d", "git push -q"],
        ["save d; git push -q"],
        ["save d; git push -q; save e"],
        ["git merge -q -X ours side; git push -q"],
        ["git cherry-pick side; git push -q"],
        ["git update-ref refs/heads/main $(git commit-tree -p HEAD -m x HEAD^{tree}); git push -q"],
    ],
)
def test_a_pushed_branch(cloned, scripts):
    cloned.turn(*scripts)
    assert PUSHED in cloned.undo().kept
    assert cloned.staged() == []


@pytest.mark.parametrize("kind", ["linked", "linked reftable"])
def test_a_pushed_branch_in_other_kinds_of_repository(project, kind):
    repo = make_repo(project, kind)
    repo.add_remote()
    repo.turn("save d; git push -q")
    assert PUSHED in repo.undo().kept


def test_a_branch_that_was_rebased_and_pushed_on_the_way(cloned):
    cloned.turn("git rebase -q -X ours main side; git push -qf; git checkout -q main")
    assert cloned.undo().kept == ["side (it has been pushed)"]


@pytest.mark.parametrize(
    "scripts", [["git merge -q ahead; git push -q"], ["git merge -q ahead", "git push -q origin HEAD:main"]]
)
def test_a_branch_that_was_fast_forwarded_and_pushed(cloned, scripts):
    cloned.sh("git checkout -qb ahead; save d; git checkout -q main")
    cloned.turn(*scripts)
    assert PUSHED in cloned.undo().kept


@pytest.mark.parametrize(
    "scripts", [["git tag v1; git push -q origin v1"], ["git tag -am one v1", "git -C . push -q --tags"]]
)
def test_a_pushed_tag(cloned, scripts):
    cloned.turn(*scripts)
    assert cloned.undo() == ([], ["tag v1 (the turn ran `git push` for it)"])


def test_a_tag_that_a_push_did_not_name_goes(cloned):
    cloned.turn("git tag v1; git push -q origin main")
    assert cloned.undo().done == ["tag v1 is removed"]


@pytest.mark.parametrize(
    ("setup", "script", "phrase"),
    [
        ("", "git remote add far ../far", "[remote] in .git/config"),
        ("", "mkdir -p .git/hooks; echo true > .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("", "git sparse-checkout set nothing", ".git/info/sparse-checkout"),
        ("", "git worktree add -q --detach ../tree", "/tree (git still lists it there)"),
        ("git worktree add -q --detach ../tree", "git worktree remove ../tree", "/tree (the turn removed it"),
    ],
)
def test_what_undo_does_not_cover_is_named(repo, setup, script, phrase):
    repo.sh(setup)
    repo.turn(script)
    assert phrase in " ".join(repo.move().kept)


def test_a_branch_that_the_user_has_pushed(cloned):
    cloned.turn("save d")
    cloned.sh("git push -q")
    assert PUSHED in cloned.undo().kept


@pytest.mark.parametrize("script", ["git pull -q", "git pull -q --rebase", "git fetch -q; git branch new origin/main"])
def test_pulling_is_not_pushing(cloned, script):
    cloned.sh(FROM_ELSEWHERE)
    cloned.turn(script)
    assert cloned.undo().kept == []
    assert cloned.sh("git log -1 --format=%s origin/main") == "theirs"


def test_pulling_ones_own_older_commit_is_not_pushing(cloned):
    cloned.sh("save d; git push -q; git reset -q --hard HEAD~")
    cloned.turn("git pull -q")
    assert cloned.undo().kept == []


def test_head_leaves_a_pushed_branch_which_keeps_its_upstream(cloned):
    cloned.turn("git checkout -qb new; save d; git push -qu origin new")
    assert cloned.undo().kept == ["new (it has been pushed)"]
    assert cloned.branch() == "main"
    assert cloned.sh("git status --porcelain") == ""
    assert cloned.sh("git config branch.new.remote") == "origin"


def test_the_index_follows_head_to_a_branch_that_stayed_and_back(cloned):
    cloned.turn("save d; git push -q; git checkout -q side")
    after = cloned.picture()
    cloned.undo()
    assert cloned.branch() == "main"
    assert cloned.staged() == []
    cloned.redo()
    assert cloned.picture() == after


@pytest.mark.parametrize("kind", ["plain", "reftable"])
def test_a_branch_in_another_worktree(project, kind):
    repo = make_repo(project, kind)
    repo.turn("git branch new")
    repo.sh("git worktree add -q ../other new")
    assert repo.move().kept == ["new (it is checked out in another worktree)"]


def test_head_does_not_join_another_worktree(repo):
    repo.turn("git checkout -q side")
    repo.sh("git worktree add -q ../other main")
    assert "HEAD (main is checked out in another worktree)" in repo.move().kept
    assert repo.staged() == []


def test_what_the_user_has_staged_since(repo):
    repo.turn("echo 1 > a; echo 1 > b; git add a b")
    repo.sh("echo mine > b; echo mine > d; git add b d")
    assert repo.move().kept == ["the index for b (changed since)"]
    assert repo.staged() == ["b", "d"]


def test_what_the_user_has_committed_since_is_not_unstaged(repo):
    repo.turn("echo 1 > a; echo 1 > b; git add a b")
    repo.sh("git commit -qm mine a")
    assert repo.move().kept == ["the index for a (it has to match HEAD, so these may show as unstaged changes)"]
    assert repo.staged() == []


def test_a_staged_folder_is_not_replaced_by_a_file(repo):
    repo.turn("git rm -q b")
    repo.sh("mkdir b; echo mine > b/x; git add b")
    assert repo.move().kept == ["the index for b (another staged path is in the way)"]


def test_a_merge_that_the_user_has_begun(repo):
    repo.turn("save d")
    repo.sh("! git merge side")
    before = repo.picture()
    assert "main (the unfinished merge needs it)" in repo.move().kept
    assert repo.picture() == before


def test_conflicts_do_not_return_after_the_user_has_finished_the_merge(repo):
    repo.sh("! git merge side")
    repo.turn("git checkout --ours a; git add a")
    repo.sh("git commit -q --no-edit")
    repo.move()
    assert repo.sh("git ls-files --unmerged") == ""


def test_a_stash_that_the_user_has_made_since(repo):
    repo.turn("echo 1 > a; git stash -qm turn")
    repo.sh("echo 2 > a; git stash -qm mine")
    repo.move()
    assert repo.sh("git stash list --format=%gs") == "On main: mine"
    repo.move(backwards=False)
    assert repo.sh("git stash list --format=%gs") == "On main: mine\nOn main: turn"


def test_commits_that_the_turn_destroyed(repo):
    repo.turn("git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now")
    assert repo.move().kept == ["side (git no longer has its objects)"]


def test_staged_content_that_the_turn_destroyed(repo):
    repo.sh("echo only > b; git add b")
    repo.turn("git reset -q --hard; git gc -q --prune=now")
    assert repo.move().kept == ["the index for b (git no longer has its objects)"]


def test_a_repository_that_the_turn_removed(repo):
    repo.turn("rm -rf .git")
    assert repo.move().kept == ["everything (the repository is gone)"]


def test_a_repository_that_the_turn_made_anew(repo):
    repo.turn("rm -rf .git; git init -q -b main; save z")
    assert "main (git no longer has its objects)" in repo.move().kept
    repo.sh("git fsck")


def test_nothing_moves_if_the_store_cannot_be_written(repo):
    repo.turn("save d")
    repo.store.touch()
    moved = repo.move()
    assert moved.done == []
    assert "Not a directory" in moved.kept[0]


def test_control_characters_in_a_name_are_shown_as_text(repo):
    repo.turn(r"echo 1 > $'\e[2J'; git add .")
    repo.sh(r"echo 2 > $'\e[2J'; git add .")
    assert repo.move().kept == [r"the index for \x1b[2J (changed since)"]
