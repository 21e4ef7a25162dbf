"""Fits a reply into the 6 MB that Lambda carries. Past that, its caller would get a bare 502."""

import json
from typing import Any

from starlette.types import Message

from generalagent.common.masking import Secrets
from generalagent.server.errors import HttpError
from generalagent.server.responses import PROGRESS_EVENTS, as_failure

_MB = 2**20
LARGEST_REPLY = 6 * _MB  # as JSON, in which the body is a string with its quotes escaped
_NO_PROGRESS = ": Progress was left out, to fit the 6 MB that Lambda carries."  # a comment, in a stream of events
_NO_ROOM = "It does not fit in the 6 MB that Lambda carries."
_PROGRESS = tuple(f"event: {name}\n".encode() for name in PROGRESS_EVENTS)
Reply = dict[str, Any]


class HeldReply:
    """The parts of a reply so far. A task can report without end, so progress that cannot fit is not kept."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._size = 0

    async def send(self, message: Message) -> None:
        body = message.get("body", b"")
        if self._size > LARGEST_REPLY and body.startswith(_PROGRESS):
            return
        self._size += len(body)
        self.messages.append(message)


def fitted(reply: Reply) -> Reply:
    """Give up progress first, then files, and the result last."""
    if _excess(reply) <= 0:
        return reply
    headers = {name: value for name, value in reply["headers"].items() if name != "content-length"}
    reply = reply | {"headers": headers, "body": _without_progress(reply["body"])}
    excess = _excess(reply)
    reply["body"] = "\n".join(_with_smaller_files(line, excess) for line in reply["body"].split("\n"))
    if _excess(reply) <= 0:
        return reply
    return _failure(
        f"The work was done, but its reply takes {_size(reply) / _MB:.1f} MB on Lambda, which carries at most 6 MB. "
        "Ask for less at once, or have the task store its result elsewhere and return the place.",
    )


def _failure(message: str) -> Reply:
    response = as_failure(HttpError(500, message), Secrets())
    body = bytes(response.body).decode()
    return {"statusCode": 500, "headers": dict(response.headers), "body": body, "isBase64Encoded": False}


def _size(value: Any) -> int:
    return len(json.dumps(value))


def _excess(reply: Reply) -> int:
    return _size(reply) - LARGEST_REPLY


def _without_progress(body: str) -> str:
    events = body.split("\n\n")
    kept = [event for event in events if not event.encode().startswith(_PROGRESS)]
    return body if len(kept) == len(events) else "\n\n".join([_NO_PROGRESS, *kept])


def _with_smaller_files(line: str, excess: int) -> str:
    """Take out the content of the largest files. The line is a whole body of JSON, or one of a stream."""
    text = line.removeprefix("data: ")
    if excess <= 0 or '"files": [' not in text:
        return line
    data = json.loads(text)
    with_content = [file for file in data.get("files", []) if "error" not in file]
    for file in sorted(with_content, key=_size_in_body, reverse=True):
        if excess <= 0:
            break
        before = _size_in_body(file)
        del file["text" if "text" in file else "base64"]
        file["error"] = _NO_ROOM
        excess -= before - _size_in_body(file)
    return line.removesuffix(text) + json.dumps(data)


def _size_in_body(value: Any) -> int:
    return _size(json.dumps(value))
