"""Decides which pictures go to a model, and encodes them. Each wire format wraps them in its own way."""

import base64
from collections.abc import Collection, Sequence
from dataclasses import replace

from generalagent.llm.scaling import PictureLimits, scaled
from generalagent.messages import Image, Message

LEFT_OUT = "[A picture was left out here.]"
NOT_TAKEN = "[A picture was left out here: this model does not take it.]"
UNREADABLE = "[A picture was left out here: it is damaged, too large or in an unknown format.]"
NO_ROOM = "[A picture was left out here: the request has no room for more.]"


def fitted(messages: Sequence[Message], limits: PictureLimits, refused: Collection[str] = ()) -> list[Message]:
    """Scale each picture, or put a note in its place. The newest get the room. `refused` holds hashes."""
    room = _Room(limits, refused)
    newest_first = [room.fit(message) if message.images else message for message in reversed(messages)]
    return newest_first[::-1]


class _Room:
    """What is left of a request's allowance for pictures."""

    def __init__(self, limits: PictureLimits, refused: Collection[str]) -> None:
        self._limits = limits
        self._refused = refused
        self._count = limits.count
        self._bytes = limits.bytes_in_all

    def fit(self, message: Message) -> Message:
        if message.role == "assistant":  # no API takes those
            parts: list[Image | str] = [LEFT_OUT] * len(message.images)
        else:
            parts = [self._picture_or_note(image) for image in message.images]
        notes = [part for part in parts if isinstance(part, str)]
        images = tuple(part for part in parts if isinstance(part, Image))
        return _with_notes(message, notes, images)

    def _picture_or_note(self, image: Image) -> Image | str:
        if not self._limits.count or image.sha256 in self._refused:
            return NOT_TAKEN
        if not self._count:
            return NO_ROOM
        picture = scaled(image, self._limits)
        if picture is None:
            return UNREADABLE
        if len(picture.data) > self._bytes:
            return NO_ROOM
        self._count -= 1
        self._bytes -= len(picture.data)
        return replace(picture, sha256=image.sha256)  # it goes by the name that it has in the history


def _with_notes(message: Message, notes: list[str], images: tuple[Image, ...]) -> Message:
    text = "\n\n".join(filter(None, [message.text, *notes]))
    return replace(message, content=text, kind="message", attached="", surroundings="", images=images)


def moved_out_of_results(messages: Sequence[Message]) -> list[Message]:
    """For an API whose tool results are only text: their pictures follow the last of them, as the user's."""
    moved: list[Message] = []
    waiting: list[Message] = []
    for message in messages:
        if waiting and message.role != "tool":
            moved += waiting
            waiting = []
        if message.role == "tool" and message.images:
            label = f"[Pictures in the result of {message.name or 'the call'} ({message.call_id})]"
            waiting.append(Message("user", label, images=message.images))
            moved.append(_with_notes(message, ["[Its pictures follow the results.]"], ()))
        else:
            moved.append(message)
    return moved + waiting


def as_base64(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def as_data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{as_base64(image)}"
