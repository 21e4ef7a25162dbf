"""Old outputs and pictures leave the context by rule. A stub stands in for each, and the log keeps them all.

They leave in batches. Each batch is a note in the log, which the model does not get, so that a resume, an undo or a
fork gives the same request as going straight on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from generalagent.common.text import counted, one_line
from generalagent.messages import Message
from generalagent.workspace.log import Entry

OUTPUTS = "old outputs"
PICTURES = "old pictures"
_MOST_PICTURES = 16
_PICTURES_KEPT = 6  # when there have been too many
_MOST_PICTURE_BYTES = 15_000_000
_PICTURE_BYTES_KEPT = 6_000_000
_SHORTEST_TO_LEAVE = 500  # characters; a stub would save little on less


@dataclass(frozen=True)
class Departed:
    """What has left the context, by the ids of entries."""

    is_lasting: Callable[[Message], bool]  # such a result never leaves
    outputs_before: int = 0
    pictures_before: int = 0
    request: int = 0  # the user's message that was in hand when pictures last left, which kept its own

    def after(self, batch: Entry) -> "Departed":
        first_kept = (batch.parent or 0) - int(batch.message.action)
        pictures_before = max(self.pictures_before, first_kept)
        outputs_before = max(self.outputs_before, first_kept if batch.message.name == OUTPUTS else 0)
        return Departed(self.is_lasting, outputs_before, pictures_before, request=batch.turn)

    def what_remains_of(self, entry: Entry) -> Message:
        message = entry.message
        if entry.id < self.outputs_before and _is_long_output(message) and not self.is_lasting(message):
            message = replace(message, content=_output_stub(message.content))
        if entry.id < self.pictures_before and entry.id != self.request and message.images:
            message = replace(message, content=f"{message.content}\n{_picture_stub(message)}", images=())
        return message


def batch_note(what: str, first_kept: Entry, head: Entry) -> Message:
    """Pictures leave with outputs. The place is counted from the head, so it holds in a copy of the messages too."""
    text = f"Some {what} left the model's context here. The log keeps them."
    return Message("user", text, "note", name=what, action=str(head.id - first_kept.id))


def is_batch_note(message: Message) -> bool:
    return message.kind == "note" and message.name in (OUTPUTS, PICTURES) and message.action.isdecimal()


def start_of_recent(messages: Sequence[Message], weights: Sequence[int], most: int) -> int:
    """Where the latest messages that weigh `most` together begin. The latest reply and its results always count."""
    replies = (index for index in reversed(range(len(messages))) if messages[index].role == "assistant")
    start = next(replies, 0)
    total = sum(weights[start:])
    while start > 0 and total + weights[start - 1] <= most:
        start -= 1
        total += weights[start]
    return start


def start_of_kept_pictures(entries: Sequence[Entry], messages: Sequence[Message]) -> int | None:
    """None unless there are too many pictures, and some may leave. Those of the request in hand are not counted."""
    if not any(message.images for message in messages):
        return None
    request = entries[-1].turn
    pictures = [() if entry.id == request else message.images for entry, message in zip(entries, messages, strict=True)]
    counts = [len(images) for images in pictures]
    sizes = [sum(len(image.data) for image in images) for images in pictures]
    if sum(counts) <= _MOST_PICTURES and sum(sizes) <= _MOST_PICTURE_BYTES:
        return None
    by_count = start_of_recent(messages, counts, _PICTURES_KEPT)
    by_size = start_of_recent(messages, sizes, _PICTURE_BYTES_KEPT)
    start = max(by_count, by_size)
    return start if any(counts[:start]) else None


def _is_long_output(message: Message) -> bool:
    has_the_users_words = message.status == "declined"
    return message.kind == "result" and not has_the_users_words and len(message.content) >= _SHORTEST_TO_LEAVE


def _output_stub(output: str) -> str:
    return (
        f"[An old output of {len(output):,} characters left the context. It began: {one_line(output[:200], 60)}\n"
        "To see it again, read or print it again, but repeat nothing that makes changes.]"
    )


def _picture_stub(message: Message) -> str:
    how = "read the file or draw it again" if message.kind == "result" else "read the file or ask the user for it"
    return f"[{counted(len(message.images), 'old picture')} left the context. To see one again, {how}.]"
