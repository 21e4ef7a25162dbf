"""What a front end that has more than text, such as an editor, can show of an action or a plan."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

ActionKind = Literal["read", "search", "edit", "delete", "execute", "think", "question", "other"]
LONGEST_TITLE = 100


@dataclass(frozen=True)
class Outline:
    kind: ActionKind
    title: str
    path: Path | None = None  # the file or folder that it acts on
    line: int | None = None


@dataclass(frozen=True)
class FileEdit:
    """A file's whole text before and after an action. None stands for no file."""

    path: Path
    old: str | None
    new: str | None
    warning: str = ""


@dataclass(frozen=True)
class StepOutline:
    text: str
    status: Literal["pending", "in_progress", "completed"]
