"""The typed events of a turn."""

from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Literal

from generalagent.messages import Image, Status, ToolCall, Usage

StopReason = Literal[
    "done", "stopped", "declined", "needs_approval", "max_steps", "max_cost", "repeating", "length", "interrupted"
]
Stage = Literal["input", "llm", "tool", "workspace"]
Part = Literal["prose", "fence", "code"]
# How an action's result is best shown: whole, only its size, not at all, or as the agent's own question.
# With "sub_agent", the events up to its end are a sub-agent's, whose last reply is the result.
Display = Literal["whole", "size", "nothing", "question", "sub_agent"]


def _action_id() -> Any:
    """The field that is the same in all events of one action. It is random, so events are compared without it."""
    return field(default="", compare=False)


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
    type: ClassVar[str]

    def to_dict(self) -> dict[str, Any]:
        """As JSON values, and so without pictures."""
        values = asdict(self)
        values.pop("pictures", None)
        return {"type": self.type, **values}


@dataclass(frozen=True)
class TurnStarted(Event):
    type = "turn_started"
    text: str


@dataclass(frozen=True)
class Steered(Event):
    """A message that the user queued during the turn has joined the conversation."""

    type = "steered"
    text: str
    pictures: tuple[Image, ...] = ()


@dataclass(frozen=True)
class ModelStarted(Event):
    type = "model_started"
    model: str
    context_tokens: int
    context_limit: int


@dataclass(frozen=True)
class Text(Event):
    """Some of the reply. A "fence" or "code" part is one whole line of a fenced block."""

    type = "text"
    text: str
    part: Part = "prose"


@dataclass(frozen=True)
class Reasoning(Event):
    type = "reasoning"
    text: str


@dataclass(frozen=True)
class Retrying(Event):
    """The request failed and is sent again after `seconds`. Text since `ModelStarted` is void."""

    type = "retrying"
    reason: str
    seconds: float
    attempt: int


@dataclass(frozen=True)
class ModelFinished(Event):
    type = "model_finished"
    text: str
    calls: tuple[ToolCall, ...]
    usage: Usage


@dataclass(frozen=True)
class ActionProposed(Event):
    """An action has reached the gate. `preview` is what it would do, in the syntax named by `language`."""

    type = "action_proposed"
    name: str
    input: Any
    preview: str
    language: str
    action_id: str = _action_id()


@dataclass(frozen=True)
class ActionStarted(Event):
    type = "action_started"
    name: str
    input: Any
    action_id: str = _action_id()
    display: Display = "whole"


@dataclass(frozen=True)
class Output(Event):
    """Live output of the running action. A flood is thinned out; `ActionFinished` has the result."""

    type = "output"
    text: str
    action_id: str = _action_id()


@dataclass(frozen=True)
class ActionFinished(Event):
    type = "action_finished"
    name: str
    input: Any
    output: str
    status: Status
    seconds: float
    action_id: str = _action_id()
    pictures: tuple[Image, ...] = ()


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


@dataclass(frozen=True)
class TurnFinished(Event):
    type = "turn_finished"
    result: Result


@dataclass(frozen=True)
class TurnFailed(Event):
    type = "turn_failed"
    error: str
    stage: Stage
