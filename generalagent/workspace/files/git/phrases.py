"""The words in which the user is told what moved and what stayed."""

from collections.abc import Collection

MOVED = "it has moved since"
DESTROYED = "git no longer has its objects"
_MOST_PATHS = 5
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_START": "bisect",
}


def short(name: str) -> str:
    """A ref's name, or an object's id."""
    if name.startswith("refs/tags/"):
        return "tag " + name.removeprefix("refs/tags/")
    return name.removeprefix("refs/heads/") if name.startswith("refs/") else name[:7]


def ref_moved(name: str, value: str | None) -> str:
    return f"{short(name)} is back at {short(value)}" if value else f"{short(name)} is removed"


def head_moved(value: str) -> str:
    return f"HEAD is back {'on' if value.startswith('refs/') else 'at'} {short(value)}"


def operation(files: Collection[str]) -> str:
    roots = {name.partition("/")[0] for name in files}
    return "the unfinished " + next((word for root, word in _OPERATIONS.items() if root in roots), "commit")


def paths(names: Collection[str]) -> str:
    listed = ", ".join(sorted(names)[:_MOST_PATHS])
    return listed if len(names) <= _MOST_PATHS else f"{listed} and {len(names) - _MOST_PATHS} more"


def printable(phrase: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in phrase)
