"""The base of all events, and those that are needed outside a turn too. The rest are in `steps.py`."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

from generalagent.messages import Status, Usage

StopReason = Literal[
    "done", "stopped", "declined", "needs_approval", "max_steps", "max_cost", "repeating", "length", "interrupted"
]
Stage = Literal["input", "llm", "tool", "workspace"]
Part = Literal["prose", "fence", "code"]
# How an action's result is best shown: whole, only its size, not at all, or as the agent's own question.
# With "sub_agent", the events up to its end are a sub-agent's, whose last reply is the result.
Display = Literal["whole", "size", "nothing", "question", "sub_agent"]


@dataclass(frozen=True)
class UsedTool:
    """A block or a call that was run. `input` is the block's text, or the call's arguments."""

    name: str
    input: Any
    output: str
    status: Status = "done"


@dataclass(frozen=True)
class Result:
    """How a turn ended. `text` is the final answer."""

    text: str
    used_tools: list[UsedTool]
    stop_reason: StopReason
    usage: Usage
    cost: float | None = None  # dollars, if the model's price is known
    value: Any = None  # the answer as the type that `output` asked for, if the turn reached an answer


@dataclass(frozen=True)
class Event:
    """Something that has happened. `type` names its kind."""

    type: ClassVar[str]

    def to_dict(self) -> dict[str, Any]:
        """As JSON values, and so without pictures."""
        values = asdict(self)
        values.pop("pictures", None)
        return {"type": self.type, **values}


@dataclass(frozen=True)
class Reasoning(Event):
    """Some of the model's thinking."""

    type = "reasoning"
    text: str


@dataclass(frozen=True)
class Progress(Event):
    """Where long work stands. Each one replaces the one before."""

    type = "progress"
    text: str


@dataclass(frozen=True)
class Notice(Event):
    """Something that the user should know. A warning says that work was not kept or not done."""

    type = "notice"
    text: str
    warning: bool = False


@dataclass(frozen=True)
class FilesChanged(Event):
    """The turn's changes to files. Those in `outside` cannot be undone."""

    type = "files_changed"
    paths: list[str]
    outside: list[str]
