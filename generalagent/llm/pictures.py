"""Decides which pictures go to a model, and encodes them. Each wire format wraps them in its own way."""

import base64
from collections.abc import Iterable

from generalagent.messages import Image, Message, MessagePart

LEFT_OUT = "[A picture was left out here.]"


def are_sent(message: Message) -> bool:
    """Say whether the message has pictures that go out. Only a user's do, since every API takes those."""
    return bool(message.images) and message.role == "user"


def message_as_text(message: Message) -> str:
    """Give a message's text, with a line in the place of each picture."""
    if not message.images:
        return message.text
    return parts_as_text(message.parts)


def parts_as_text(parts: Iterable[MessagePart]) -> str:
    return "\n\n".join(part if isinstance(part, str) else LEFT_OUT for part in parts)


def as_base64(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def as_data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{as_base64(image)}"
