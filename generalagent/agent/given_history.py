"""Checks the messages that a program gives an agent to begin with."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, get_args

from generalagent.messages import Message, Role

_TEXTS = ("content", "attached", "name", "action", "call_id", "surroundings")


def history_from(messages: Iterable[Message | Mapping[str, Any]]) -> list[Message]:
    """An action that waited for approval does so only in its own workspace, which has the state that it needs."""
    return [replace(_checked(_message_of(each)), waits_as="") for each in messages]


def _message_of(given: object) -> Message:
    if isinstance(given, Message):
        return given
    if not isinstance(given, Mapping):
        raise TypeError(f"messages takes Messages, or dicts with a role and content, and not {given!r:.80}.")
    try:
        return Message.from_dict(given)
    except TypeError as error:
        raise TypeError(f"One of messages is not as Message.to_dict() gives it: {error}.") from None


def _checked(message: Message) -> Message:
    if message.role not in get_args(Role):
        raise ValueError(f"No message has the role {message.role!r}. For a system one, use system_prompt.")
    for name in _TEXTS:
        text = getattr(message, name)
        if not isinstance(text, str):
            raise TypeError(f"A message's {name} is a string, not a {type(text).__name__}.")
    if not all(image.data for image in message.images):
        raise ValueError("A message's picture has no data, which to_dict() leaves out. Pass the Message itself.")
    return message
