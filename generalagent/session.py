"""What the interpreters of one agent share."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from generalagent.bus import Bus
from generalagent.events import Notice, Progress
from generalagent.messages import Message
from generalagent.runtime.processes import Family
from generalagent.settings import Settings


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.secrets = settings.secrets()
        self.family = Family()
        self.bus = Bus()
        self.root = Path.cwd()  # where the conversation began
        self.cwd = self.root  # the one working directory; an interpreter may move it
        self.storage: Path | None = None  # the workspace's private folder
        # Keeps a text, which may be a warning, for the model's next request. Interpreters call `tell`.
        self.keep_note: Callable[[str, bool], None] = lambda text, warning: None
        self.shared: dict[str, Any] = {}  # for instances of one interpreter that must agree
        self.turn = 0  # counts the turns of this process
        self.request = ""  # what the user typed to begin this turn
        self.was_interrupted = False  # the user stopped the turn before this one
        self.history: Callable[[], list[Message]] = list  # the whole log, summarised turns included
        self.embed: Callable[[Sequence[str], str], Awaitable[list[list[float]]]]  # the model's; set for each turn
        # Call before changing a file, so that undo covers it wherever it is.
        self.protect: Callable[[Path], None] = lambda path: None

    def folder(self, name: str) -> Path:
        """A private place for files, which lasts as long as the workspace. It may not exist yet."""
        return (self.storage or self.family.scratch) / name

    def tell(self, text: str, warning: bool = True) -> None:
        """Say something to both the user and the model."""
        text = self.secrets.mask(text)
        self.keep_note(text, warning)
        self.bus.emit_aside(Notice(text, warning))

    def progress(self, text: str) -> None:
        self.bus.emit_aside(Progress(text))

    def anchored(self, state: dict[str, Any]) -> dict[str, Any]:
        """Note the project's folder in a state whose strings mention it, such as a PATH with its virtualenv."""
        return {**state, "root": str(self.root)} if json.dumps(str(self.root))[1:-1] in json.dumps(state) else state

    def rebased(self, state: dict[str, Any]) -> dict[str, Any]:
        """Make an anchored state point into the project where it is now, after a move or a copy."""
        state, new = dict(state), str(self.root)
        old = state.pop("root", new)
        if old in (new, "/") or re.search(r"""["'$`\\]""", new):  # these would be syntax in a saved shell command
            return state
        old, new = (json.dumps(path)[1:-1] for path in (old, new))
        return dict(json.loads(re.sub(rf"(?<![\w.-]){re.escape(old)}(?![\w.-])", lambda _: new, json.dumps(state))))

    def check_cwd(self) -> None:
        """Fall back to a folder that exists, if the working directory has been removed."""
        if not self.cwd.is_dir():
            gone = self.cwd
            self.cwd = self.root if self.root.is_dir() else next(filter(Path.is_dir, self.root.parents))
            self.tell(f"The working directory {gone} is gone. Now in {self.cwd}.")
