"""Tells a stored conversation to an editor, as `session/load` must."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from acp import schema

from generalagent.acp import content
from generalagent.acp.channel import Channel
from generalagent.acp.tool_calls import ToolCall
from generalagent.agent import Agent
from generalagent.blocks.fences import without_blocks
from generalagent.messages import Message


def replay(agent: Agent, channel: Channel) -> None:
    for turn in agent.history.turns():
        for place, message in enumerate(turn.messages):
            if message.kind == "result":
                _show_action(agent, channel, message, f"past-{turn.number}-{place}")
            elif message.kind != "message":
                continue
            elif message.role == "user":
                _show_request(channel, message)
            elif _is_only_reading(turn.messages[0]):  # the answer is ours, and has the names of files in it
                channel.say(message.content)
            elif not message.delegated:
                _show_reply(channel, message, turn.messages[place + 1 :])


def _is_only_reading(request: Message) -> bool:
    """Whether it came from `/read`."""
    return bool(request.content) and not without_blocks(request.content, "read")


def _show_request(channel: Channel, message: Message) -> None:
    channel.send(schema.UserMessageChunk(content=content.text(message.content)))
    for image in message.images:
        channel.send(schema.UserMessageChunk(content=content.picture(image)))
    channel.begin_message()


def _show_reply(channel: Channel, reply: Message, later: Sequence[Message]) -> None:
    """Its blocks are seen as the tool calls that follow."""
    own = (message for message in later if not message.delegated)
    text = reply.content
    for result in takewhile(lambda message: message.role != "assistant", own):
        if result.kind == "result" and not result.call_id:
            text = text.replace(result.action, "", 1)
    if text.strip():
        channel.end_paragraph()
        channel.write(content.closed(text.strip("\n")))


def _show_action(agent: Agent, channel: Channel, result: Message, call_id: str) -> None:
    if not (result.action or result.call_id):  # it never began, so its block is still in the reply
        channel.say(result.content)
        return
    call = ToolCall.of(agent, call_id, result.name, _input_of(result), result.delegated)
    if call.is_question:
        channel.paragraph(result.content)
        return
    call.outline = replace(call.outline, path=None)  # the working directory may have been another
    call.show_input()
    channel.send(call.announcement())
    channel.send(call.ending(result.status or "done", result.content, result.images))


def _input_of(result: Message) -> Any:
    if not result.call_id:
        return result.action
    with suppress(ValueError, RecursionError):
        return json.loads(result.action)
    return None
