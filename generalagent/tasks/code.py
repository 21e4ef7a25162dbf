"""A task's compiled code, and the first line that records what it was compiled from."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any, ClassVar

from generalagent.tasks.functions import digest
from generalagent.tasks.parameters import Parameters

_MARK = " Compiled by generalagent from: "


@dataclass(frozen=True)
class Origin:
    """Hashes of the description, the functions and the code, as they were when the task was compiled."""

    description: str
    functions: dict[str, str]
    code: str
    fixes: list[str] = field(default_factory=list)  # feedback from `task fix`, which a recompile must still honour


UNKNOWN_ORIGIN = Origin(description="", functions={}, code="")  # it matches no description and no code


@dataclass(frozen=True, eq=False)
class TaskCode(ABC):
    """The code of one task. Its properties raise SyntaxError or ValueError if the source is not a task."""

    comment: ClassVar[str]  # what starts a line of comment
    source: str
    origin: Origin | None = None  # None for code that was written by hand

    @classmethod
    @lru_cache(256)
    def parse(cls, text: str) -> "TaskCode":
        """Read a file in `code/`. The line with the origin may have been moved down, by a licence for example."""
        before, mark, rest = text.partition(cls.comment + _MARK)
        line, _, after = rest.partition("\n")
        try:
            origin = Origin(**json.loads(line))
        except (ValueError, TypeError):
            is_damaged = bool(mark) and not before.rpartition("\n")[2]
            if not is_damaged:
                return cls(text)
            origin = UNKNOWN_ORIGIN
        return cls(before + after, origin)

    @property
    def text(self) -> str:
        """The content of its file."""
        if self.origin is None:
            return self.source
        return f"{self.comment}{_MARK}{json.dumps(asdict(self.origin))}\n{self.source}"

    @property
    def is_edited(self) -> bool:
        return self.origin is None or self.origin.code != digest(self.source)

    def calls_among(self, functions: Collection[str]) -> list[str]:
        """List the functions that it uses. One added since it was compiled does not replace a built-in, as `round`."""
        used = self.names.intersection(functions)
        if self.origin and not self.is_edited:
            used &= self.origin.functions.keys()
        return sorted(used)

    @property
    @abstractmethod
    def names(self) -> set[str]:
        """Every name that the code mentions."""

    @property
    @abstractmethod
    def parameters(self) -> Parameters: ...

    @property
    @abstractmethod
    def summary(self) -> str:
        """What the code says that it does."""

    @property
    def calling(self) -> dict[str, Any]:
        """What the task's process must be told, besides the source, to pass `run` its arguments."""
        return {}
