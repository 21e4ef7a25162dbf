"""Makes messages shorter: by the model's summary of them, or by cutting out their middles."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from generalagent import prompts
from generalagent.common.text import clip, counted
from generalagent.errors import ContextOverflowError
from generalagent.events import Notice
from generalagent.events.bus import Bus
from generalagent.llm.base import Model, Request
from generalagent.llm.tokens import estimate_tokens, message_tokens
from generalagent.loop.reply import get_reply
from generalagent.messages import Image, Message, ToolCall, Usage

_MOST_SHORTER_TRIES = 2  # after an overflow


@dataclass(frozen=True)
class Summary:
    text: str
    usage: Usage


async def summarise(model: Model, messages: Sequence[Message], bus: Bus, room: int, length: int) -> Summary:
    """`room` is the tokens that the request may have, and `length` those that the summary should."""
    system = prompts.render("compact", words=max(length // 2, 30))
    lines = [_as_line(message) for message in messages]
    room -= estimate_tokens(system)
    tries_left = _MOST_SHORTER_TRIES
    while True:
        transcript = _excerpts(lines, room)
        try:
            reply = await get_reply(model, Request(system, [Message("user", transcript)]), bus)
            break
        except ContextOverflowError:
            if not tries_left:
                raise
            tries_left -= 1
            room = estimate_tokens(transcript) // 2
    usage = reply.finish.usage or Usage(estimate_tokens(transcript), estimate_tokens(reply.text), estimated=True)
    if not reply.text.strip():
        bus.emit(Notice("The model gave no summary, so excerpts stand in for one.", warning=True))
        return Summary(_excerpts(lines, length * 2), usage)
    return Summary(reply.text.strip(), usage)


def shortened(text: str, tokens: int) -> str:
    """Its start and its end, in about that many tokens."""
    limit = len(text)
    result = text
    while limit > 40:
        size = estimate_tokens(result)
        if size <= tokens:
            break
        limit = int(limit * max(tokens, 1) / size * 0.95)
        result = clip(text, limit)
    return result


def shortened_message(message: Message, tokens: int) -> Message:
    """Pictures may take three quarters of the tokens, and a line says how many did not fit."""
    images = message.images
    while images and _tokens_of(images) > tokens * 3 // 4:
        images = images[:-1]
    share = (tokens - _tokens_of(images)) // (len(message.calls) + 1)
    text = shortened("\n\n".join(filter(None, [message.surroundings, message.content, message.attached])), share)
    left_out = len(message.images) - len(images)
    if left_out:
        text += f"\n[{counted(left_out, 'picture')} did not fit the context.]"
    calls = tuple(_shortened_call(call, share) for call in message.calls)
    return replace(message, content=text, attached="", surroundings="", images=images, calls=calls, native=None)


def _tokens_of(images: tuple[Image, ...]) -> int:
    return message_tokens(Message("user", "", images=images)) if images else 0


def _shortened_call(call: ToolCall, tokens: int) -> ToolCall:
    if estimate_tokens(call.arguments) <= tokens:
        return call
    return replace(call, arguments=json.dumps({"shortened": shortened(call.arguments, tokens // 2)}))


def _as_line(message: Message) -> str:
    calls = "".join(f"\n{call.name}({call.arguments})" for call in message.calls)
    pictures = "\n[picture]" * len(message.images)
    return f"{message.role}: {message.own_text}{pictures}{calls}"


def _excerpts(lines: list[str], tokens: int) -> str:
    """The longest lose their middles first."""
    longest = max(map(len, lines))
    while longest > 300 and sum(estimate_tokens(clip(line, longest)) for line in lines) > tokens:
        longest = longest * 2 // 3
    return shortened("\n\n".join(clip(line, longest) for line in lines), tokens)
