"""Masks the secrets in a message. An older format stored them, so this is done on the way out too."""

from dataclasses import replace
from typing import Any

from generalagent.common.masking import Secrets
from generalagent.common.text import well_formed
from generalagent.messages import Message, ToolCall
from generalagent.workspace.log import Entry


def cleaned(message: Message, secrets: Secrets) -> Message:
    """The message, well formed and with secrets masked."""

    def clean(text: str) -> str:
        return secrets.mask(well_formed(text)) if text else text

    calls = tuple(ToolCall(call.id, clean(call.name), clean(call.arguments)) for call in message.calls)
    names = ("content", "attached", "action", "surroundings")
    texts: dict[str, Any] = {name: clean(getattr(message, name)) for name in names}
    is_clean = calls == message.calls and all(text == getattr(message, name) for name, text in texts.items())
    return message if is_clean else replace(message, calls=calls, **texts)


def cleaned_entry(entry: Entry, secrets: Secrets) -> Entry:
    message = cleaned(entry.message, secrets)
    return entry if message is entry.message else replace(entry, message=message)
