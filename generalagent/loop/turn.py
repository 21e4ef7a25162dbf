"""A turn: one message of the user's, and all that follows until the agent waits for the next."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from generalagent.events import Stage, StopReason, UsedTool
from generalagent.loop.repeats import Repeats
from generalagent.messages import Image, Usage

if TYPE_CHECKING:
    from generalagent.loop.typed_answer import TypedAnswer


@dataclass
class Budget:
    """The dollars that a turn may spend, and has spent. Whoever asks a model for the turn shares this one object."""

    limit: float | None = None
    spent: float | None = None  # None while no model with a known price has been used
    spent_earlier: float = 0.0  # before the turn stopped to wait for an approval

    def add(self, dollars: float) -> None:
        self.spent = round((self.spent or 0.0) + dollars, 12)  # so that sums of floats meet a limit exactly

    @property
    def total(self) -> float:
        return round(self.spent_earlier + (self.spent or 0.0), 12)

    @property
    def is_used_up(self) -> bool:
        return self.limit is not None and self.total >= self.limit


@dataclass
class Turn:
    """What the loop knows about the turn that is under way."""

    text: str  # as the user wrote it
    attached: str = ""  # data for the model that came with it
    pictures: tuple[Image, ...] = ()
    budget: Budget = field(default_factory=Budget)
    wanted: "TypedAnswer | None" = None
    is_resumed: bool = False  # it has waited for an approval, and has no text
    to_blame: Stage = "input"  # for a failure now
    usage: Usage = field(default_factory=Usage)
    used_tools: list[UsedTool] = field(default_factory=list)
    reply_so_far: list[str] = field(default_factory=list)  # the pieces of the latest reply
    steps: int = 0  # a sub-agent's too
    broken_replies: int = 0  # how many in a row have ended inside a block
    repeats: Repeats = field(default_factory=Repeats)

    def cut_short(self, reason: StopReason) -> "Ending":
        """An ending whose answer is whatever the model last said."""
        return Ending("".join(self.reply_so_far), reason)


@dataclass(frozen=True)
class Ending:
    answer: str
    reason: StopReason
    value: Any = None
