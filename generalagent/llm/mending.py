"""Puts any history into the shape that every provider takes. What is stored stays as it is.

A history may come from another provider, an old workspace or the user's program. In what is sent, the user speaks
first, no message is blank or holds a NUL, no two calls share an id, and each call's result comes right after it.
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from generalagent.messages import Message

_OPENING = Message("user", "(The conversation begins.)")
_NO_RESULT = "No result was recorded."
_PLAIN_ID_LENGTH = 9  # Mistral takes no other


def mended(messages: Sequence[Message], needs_plain_ids: bool = False, as_text: Collection[str] = ()) -> list[Message]:
    """`as_text` holds the ids, as sent, of calls that are to go as ordinary text, with their results."""
    history: list[Message] = []
    ids = _CallIds(needs_plain_ids)
    for reply, following in _exchanges([_without_nul(message) for message in messages]):
        if reply and reply.calls:
            results = [_take_result(call.id, call.name, following) for call in reply.calls]
            exchange = ids.assigned(reply, results)
            is_refused = exchange[0].calls[0].id in as_text
            history += map(_as_text, exchange) if is_refused else exchange
        elif reply and not _is_blank(reply):
            history.append(reply)
        history += [_as_text(message) if message.role == "tool" else _filled(message) for message in following]
    if history and history[0].role != "user":
        history.insert(0, _OPENING)
    return history


def _exchanges(messages: Sequence[Message]) -> Iterator[tuple[Message | None, list[Message]]]:
    """Give each reply with all that follows it until the next. The first has no reply."""
    reply = None
    following: list[Message] = []
    for message in messages:
        if message.role == "assistant":
            yield reply, following
            reply = message
            following = []
        else:
            following.append(message)
    yield reply, following


def _take_result(call_id: str, name: str, following: list[Message]) -> Message:
    for index, message in enumerate(following):
        if message.role == "tool" and message.call_id == call_id:
            return _filled(following.pop(index))
    return Message("tool", _NO_RESULT, "result", name=name, status="skipped", call_id=call_id)


def _is_blank(message: Message) -> bool:
    return not message.images and (not message.text or message.text.isspace())


def _without_nul(message: Message) -> Message:
    if "\0" not in message.text:
        return message
    texts = {name: getattr(message, name).replace("\0", "␀") for name in ("content", "attached", "surroundings")}
    return replace(message, **texts)


def _filled(message: Message) -> Message:
    return replace(message, content="(empty)") if _is_blank(message) else message


def _as_text(message: Message) -> Message:
    if message.role == "tool":
        label = f"[{message.name or 'call'} {'result' if message.status in (None, 'done') else message.status}]"
        return Message("user", f"{label}\n{message.text}", images=message.images)
    calls = [f"(I called {call.name} with {call.arguments})" for call in message.calls]
    return Message("assistant", "\n".join([message.text, *calls]).strip())


class _CallIds:
    """Gives each call an id of its own. That depends only on what came before, so the provider's cache still hits."""

    def __init__(self, must_be_plain: bool) -> None:
        self._must_be_plain = must_be_plain
        self._used: set[str] = set()

    def assigned(self, reply: Message, results: list[Message]) -> list[Message]:
        old_ids = [call.id for call in reply.calls]
        new_ids = [self._next(call_id) for call_id in old_ids]
        if new_ids == old_ids:
            return [reply, *results]
        calls = tuple(replace(call, id=new) for call, new in zip(reply.calls, new_ids, strict=True))
        native = reply.native
        if native and native.get("calls"):
            pairs = zip(old_ids, new_ids, strict=True)
            native = native | {"calls": {new: native["calls"].get(old, {}) for old, new in pairs}}
        answers = [replace(result, call_id=new) for result, new in zip(results, new_ids, strict=True)]
        return [replace(reply, calls=calls, native=native), *answers]

    def _next(self, call_id: str) -> str:
        while call_id in self._used or not self._is_valid(call_id):
            seed = ascii((call_id, len(self._used)))
            call_id = hashlib.sha256(seed.encode()).hexdigest()[:_PLAIN_ID_LENGTH]
        self._used.add(call_id)
        return call_id

    def _is_valid(self, call_id: str) -> bool:
        if self._must_be_plain:
            return len(call_id) == _PLAIN_ID_LENGTH and call_id.isascii() and call_id.isalnum()
        return bool(call_id)
