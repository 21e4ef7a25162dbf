"""Sets a project up from outside the sandbox, and says how it is afterwards."""

import subprocess
from pathlib import Path

LARGE = b"x" * 300_000  # past an undo budget of 1 MB
REPOSITORY = """git init -q -b main; echo one > a; mkdir src data; echo code > src/b; echo data > .gitignore
echo rows > data/rows; git add .; git commit -qm one; git gc -q; echo two > a; git commit -qam two; git branch side
echo three > a; git stash -q; echo staged > c; git add c"""
STATE = "git fsck 2>&1; git status --short; git for-each-ref; git stash list; git log --all --oneline | sort"


def host(command):
    return subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=True).stdout


def files():
    paths = [path for path in Path().rglob("*") if ".git" not in path.parts]
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def put(name, content=LARGE):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
