"""Nothing that a repository or the environment configures takes effect."""

import json
import os

import pytest

from tests.support.repository import Repo, make_repo

BUSY_TURN = "git checkout -qb new; save d; echo x > a; git stash -q; echo x > e; git add -N e; git branch -qD side"
SETTINGS = {
    "hooks": 'for name in reference-transaction post-index-change; do cp "$p" .git/hooks/$name; done',
    "hooks elsewhere": 'mkdir ../h; cp "$p" ../h/reference-transaction; git config core.hooksPath $PWD/../h',
    "configured hooks": 'git config hook.a=b.command "$p"; git config hook.a=b.event reference-transaction',
    "fsmonitor": 'git config core.fsmonitor "$p"',
    "filter": 'echo "* filter=f" > .git/info/attributes; for k in clean smudge; do git config filter.f.$k "$p"; done',
    "pager": 'git config core.pager "$p"; git config pager.log "$p"; git config pager.update-ref "$p"',
    "diff": 'git config diff.external "$p"',
}


@pytest.fixture
def program(tmp_path):
    """A program that leaves the file `ran` beside it."""
    path = tmp_path / "program"
    path.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    path.chmod(0o755)
    return path


def there_and_back(repo):
    repo.changes = [json.loads(json.dumps(repo.watch.collect())) | {"uncovered": []}]  # that is the test's own set-up
    return repo.move(backwards=True).kept + repo.move(backwards=False).kept


@pytest.mark.parametrize("kind", ["plain", "reftable"])
@pytest.mark.parametrize("name", SETTINGS)
def test_no_configured_program_runs(project, program, name, kind):
    repo = make_repo(project, kind)
    repo.watch.begin()
    repo.sh(BUSY_TURN)
    repo.sh(f"p={program}; touch -d 2001-01-01 .git/index; {SETTINGS[name]}")
    assert there_and_back(repo) == []
    assert not program.with_name("ran").exists()


def test_no_signature_is_checked(repo, program):
    repo.watch.begin()
    signed = r"git cat-file commit HEAD | sed '/^committer/a gpgsig -----BEGIN PGP SIGNATURE-----\n x'"
    repo.sh(f"save d; git reset -q $({signed} | git hash-object -wt commit --stdin)")
    repo.sh(f"git config log.showSignature true; git config gpg.program {program}")
    there_and_back(repo)
    assert not program.with_name("ran").exists()


def test_a_partial_clone_fetches_nothing(repo, program):
    repo.sh("git config uploadpack.allowFilter true; mkdir far; git checkout -q side; save far/x; git checkout -q main")
    repo.sh('git clone -q --sparse --filter=blob:none "file://$PWD" ../partial')
    clone = Repo(repo.top.with_name("partial"))
    clone.watch.begin()
    clone.sh("git checkout -q side; save d; git update-ref -d refs/remotes/origin/side")
    clone.sh(f"git config remote.origin.uploadpack {program}")
    assert there_and_back(clone) == []
    assert not program.with_name("ran").exists()


def test_gits_variables_are_ignored(repo, tmp_path, monkeypatch):
    other = make_repo(tmp_path / "other")
    untouched = other.picture()
    before = repo.picture()
    monkeypatch.setenv("GIT_DIR", f"{other.top}/.git")
    monkeypatch.setenv("GIT_COMMON_DIR", f"{other.top}/.git")
    monkeypatch.setenv("GIT_INDEX_FILE", f"{other.top}/.git/index")
    repo.turn(BUSY_TURN)
    repo.undo()
    assert repo.picture() == before
    assert other.picture() == untouched


def test_no_user_name_is_needed(repo):
    repo.sh("git config user.useConfigOnly true")
    repo.watch.begin()
    repo.sh(BUSY_TURN)
    assert there_and_back(repo) == []


def test_the_working_tree_is_not_touched(repo):
    repo.watch.begin()
    repo.sh(BUSY_TURN)
    listing = "cksum a b d e; ls -Ai"
    before = repo.sh(listing)
    there_and_back(repo)
    assert repo.sh(listing) == before


def test_the_index_keeps_its_time_so_that_git_still_doubts_fresh_files(repo):
    repo.turn("save d")
    written = os.stat(repo.top / ".git/index").st_mtime_ns
    repo.move()
    assert os.stat(repo.top / ".git/index").st_mtime_ns == written


def test_a_damaged_record_writes_nothing_outside_the_operation(repo):
    repo.turn("git tag t")
    repo.changes[0]["operation"][0] = {"rebase-merge/../hooks/x": "text"}
    assert repo.move() == ([], ["everything (the record of the turn is damaged)"])
