"""The one history format, shared by the workspace and every provider."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

Role = Literal["user", "assistant", "tool"]
# Who really wrote a message. All but "message" come from the agent, though the model receives them as data.
Kind = Literal["message", "result", "note", "follow_up", "summary"]
Status = Literal["done", "failed", "declined", "timeout", "interrupted", "skipped", "running"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A native function call. `arguments` is JSON text, exactly as the model wrote it."""

    id: str
    name: str
    arguments: str

    @property
    def valid_arguments(self) -> str:
        """The arguments as a JSON object, since providers refuse a history that holds anything else."""
        try:
            value = json.loads(self.arguments)
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()  # no NaN, and no lone surrogate
        except (ValueError, RecursionError):
            return "{}"
        return self.arguments if isinstance(value, dict) else "{}"

    @property
    def valid_name(self) -> str:
        return re.sub(r"[^a-zA-Z0-9_-]", "_", self.name)[:64] or "_"


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts. `estimated` says that some are ours, because the provider gave none."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # of the input, read from the provider's cache
    estimated: bool = False
    cache_write_tokens: int = 0  # of the input, written to it

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.estimated or other.estimated,
            self.cache_write_tokens + other.cache_write_tokens,
        )


@dataclass(frozen=True, slots=True)
class Image:
    """A picture in a message. The workspace stores its data apart, under its hash."""

    media_type: str
    sha256: str
    data: bytes = field(default=b"", compare=False, repr=False)

    @classmethod
    def of(cls, data: bytes, media_type: str) -> "Image":
        return cls(media_type, hashlib.sha256(data).hexdigest(), data)


MessagePart = str | Image


@dataclass(frozen=True)
class Message:
    """To a model it is a sequence of `parts`. The fields keep apart what the user typed and what came with it."""

    role: Role
    content: str
    kind: Kind = "message"
    attached: str = ""  # data that accompanies a user's message: piped text, files, retrieved passages
    name: str = ""  # the interpreter that a reply calls on, or the interpreter or tool that gave a result
    status: Status | None = None
    action: str = ""  # for a result: the block that ran, or the call's arguments
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    native: dict[str, Any] | None = None  # what one provider wants back verbatim, such as signed reasoning
    images: tuple[Image, ...] = ()
    whole_in: str = ""  # for a result that was cut: the name of the file with all of it
    later_names: tuple[str, ...] = ()  # for a reply with several blocks: the interpreters after `name`
    marked_by: str = ""  # for a reply with a marked block: the model that wrote it
    delegated: bool = False  # it belongs to a sub-agent's context, and not to the main one
    waits_as: str = ""  # for a skipped result that may yet be approved: "action", "example" (a plain block) or "masked"
    turn_cost: float = 0.0  # for such a result: the dollars that its turn had spent
    surroundings: str = ""  # where the agent works; only the model gets it

    @property
    def block_names(self) -> tuple[str, ...]:
        """For a reply: the interpreter of each block that is an action."""
        return (self.name, *self.later_names) if self.role == "assistant" and self.name else ()

    @property
    def parts(self) -> tuple[MessagePart, ...]:
        """What the model gets, in order: the text, if there is any, and then the pictures."""
        return (self.text, *self.images) if self.text else self.images

    @cached_property
    def text(self) -> str:
        """What the model reads."""
        return f"{self.surroundings}\n\n{self.own_text}" if self.surroundings else self.own_text

    @property
    def own_text(self) -> str:
        """The same, without the surroundings."""
        if self.kind == "result" and self.role == "user":
            outcome = "result" if self.status == "done" else self.status
            return f"[{self.name} {outcome}]\n{self.content}"
        if self.kind in ("note", "summary"):
            return f"[{self.kind}]\n{self.content}"
        return f"{self.content}\n\n{self.attached}".strip() if self.attached else self.content

    def to_dict(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as JSON values."""
        values = {name: getattr(self, name) for name, default in _DEFAULTS.items() if getattr(self, name) != default}
        if self.calls:
            values["calls"] = [asdict(call) for call in self.calls]
        if self.images:
            values["images"] = [{"media_type": image.media_type, "sha256": image.sha256} for image in self.images]
        return values

    def to_json(self) -> str:
        return _ENCODER.encode(self.to_dict())

    @classmethod
    def from_json(cls, text: str) -> "Message":
        return cls.from_dict(json.loads(text))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Message":
        values = dict(stored)
        if "calls" in values:
            values["calls"] = tuple(ToolCall(**call) for call in values["calls"])
        if "later_names" in values:
            values["later_names"] = tuple(values["later_names"])
        if "images" in values:
            values["images"] = tuple(Image(**image) for image in values["images"])
        return cls(**values)


_DEFAULTS = {each.name: each.default for each in fields(Message)}
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
