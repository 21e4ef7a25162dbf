"""The one stream of events. The terminal, `--json`, callbacks and the server all listen to it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from generalagent.events.steps import (
        ActionFinished,
        ActionProposed,
        ActionStarted,
        ModelFinished,
        ModelStarted,
        Output,
        Retrying,
        Steered,
        Text,
        TurnFailed,
        TurnFinished,
        TurnStarted,
    )
    from generalagent.events.types import (
        Display,
        Event,
        FilesChanged,
        Notice,
        Part,
        Progress,
        Reasoning,
        Result,
        Stage,
        StopReason,
        UsedTool,
    )

__all__ = [
    "ActionFinished",
    "ActionProposed",
    "ActionStarted",
    "Display",
    "Event",
    "FilesChanged",
    "ModelFinished",
    "ModelStarted",
    "Notice",
    "Output",
    "Part",
    "Progress",
    "Reasoning",
    "Result",
    "Retrying",
    "Stage",
    "Steered",
    "StopReason",
    "Text",
    "TurnFailed",
    "TurnFinished",
    "TurnStarted",
    "UsedTool",
]


def __getattr__(name: str) -> Any:
    # All are loaded when the first is used. What runs before the first prompt imports from `types`, and so loads fewer.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from generalagent.events import steps, types

    defined = vars(types) | vars(steps)
    globals().update({each: defined[each] for each in __all__})
    return defined[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
