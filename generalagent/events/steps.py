"""The events that mark the course of a turn and of its steps."""

from dataclasses import dataclass, field
from typing import Any

from generalagent.events.types import Display, Event, Part, Result, Stage
from generalagent.messages import Image, Status, ToolCall, Usage


def _action_id() -> Any:
    """The field that is the same in all events of one action. It is random, so events are compared without it."""
    return field(default="", compare=False)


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
class TurnFinished(Event):
    type = "turn_finished"
    result: Result


@dataclass(frozen=True)
class TurnFailed(Event):
    type = "turn_failed"
    error: str
    stage: Stage
