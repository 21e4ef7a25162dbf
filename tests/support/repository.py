"""A real git repository in which a test runs turns, and undoes and redoes them."""

import json
import os
import shutil
import subprocess

import pytest

from generalagent.workspace.files.git.moving import move
from generalagent.workspace.files.git.watch import GitWatch

_VARIABLES = {
    "GIT_AUTHOR_NAME": "A",
    "GIT_AUTHOR_EMAIL": "a@example.invalid",
    "GIT_COMMITTER_NAME": "A",
    "GIT_COMMITTER_EMAIL": "a@example.invalid",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_EDITOR": "true",
}
_HELPERS = 'save() { echo "${2:-$1}" > "$1"; git add -- "$1"; git commit -qm "$1 $2"; }\n'
_PICTURE = """
git for-each-ref refs/heads refs/tags refs/notes refs/stash
git symbolic-ref -q HEAD || git rev-parse HEAD
git ls-files --stage -v
git status --porcelain=v2
git status | grep -iE 'rebas|merg|cherry|revert|bisect' || true
git stash list --date=raw --format='%H %gd %gs'
git config --get-regexp '^branch[.]' | sort
"""


class Repo:
    def __init__(self, top):
        self.top = top
        self.folder = top.with_name(f"{top.name}-watch")
        self.store = top.with_name(f"{top.name}-store")
        self.watch = GitWatch(top, self.folder)
        self.changes = []

    def sh(self, script):
        """Run a script, in which `save FILE [TEXT]` writes and commits a file."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        command = ["bash", "-ec", _HELPERS + script]
        result = subprocess.run(command, cwd=self.top, env=inherited | _VARIABLES, capture_output=True)
        assert result.returncode == 0, result.stderr
        return os.fsdecode(result.stdout).strip()

    def action(self, script):
        self.watch.begin(script)
        self.sh(script)
        return json.loads(json.dumps(self.watch.collect()))

    def turn(self, *scripts):
        self._copy_files(self.top, self._files("before"))
        self.changes = [change for script in scripts if (change := self.action(script))]
        self._copy_files(self.top, self._files("after"))

    def undo(self):
        self._copy_files(self._files("before"), self.top)
        return self.move(backwards=True)

    def redo(self):
        self._copy_files(self._files("after"), self.top)
        return self.move(backwards=False)

    def move(self, backwards=True):
        return move(self.top, self.changes, backwards, self.store)

    def picture(self):
        return self.sh(_PICTURE)

    def id_of(self, name):
        return self.sh(f"git rev-parse -q --verify {name} || true")

    def branch(self):
        return self.sh("git branch --show-current")

    def staged(self):
        return self.sh("git diff --cached --name-only").split()

    def collect_garbage(self):
        """Prune all that is unreachable. The stash list is a reflog too, and is spared."""
        self.sh("git reflog expire --expire=now HEAD $(git for-each-ref --format='%(refname)' refs/heads) || true")
        self.sh("git gc -q --prune=now")

    def add_remote(self):
        self.sh("git init -q --bare -b main --object-format=$(git rev-parse --show-object-format) ../remote")
        self.sh("git remote add origin ../remote; git push -qu origin main side")

    def _files(self, name):
        return self.top.with_name(f"{self.top.name}-{name}")

    @staticmethod
    def _copy_files(source, target):
        target.mkdir(exist_ok=True)
        for path in target.iterdir():
            if path.name != ".git":
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))


def git_version():
    number = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.split()[2]
    return tuple(int(part) for part in number.split(".")[:2])


def empty_repo(top, kind="plain"):
    if "reftable" in kind and git_version() < (2, 45):
        pytest.skip("reftable needs git 2.45")
    options = "--ref-format=reftable" if "reftable" in kind else "--object-format=sha256" if kind == "sha256" else ""
    top.mkdir(exist_ok=True)
    repo = Repo(top)
    repo.sh(f"git init -q -b main {options}; git config maintenance.auto false")
    return repo


def make_repo(top, kind="plain"):
    """`main` has the files a and b. `side` has another a, which conflicts, and c."""
    repo = empty_repo(top, kind)
    if kind == "split":
        repo.sh("git config core.splitIndex true")
    repo.sh("save a; save b; git checkout -qb side; save a side; save c; git checkout -q main; save a main")
    if kind == "packed":
        repo.sh("git gc -q; git update-index --index-version 4")
    if "linked" in kind:
        repo.sh("git checkout -q --detach; git worktree add -q ../linked main")
        return Repo(top.with_name("linked"))
    return repo
