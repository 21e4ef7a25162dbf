"""The context window: the part of the history that the model gets, summarised when it no longer fits."""

import json
from collections.abc import Callable
from dataclasses import replace

from generalagent import prompts
from generalagent.bus import Bus
from generalagent.errors import ContextOverflowError, ModelError
from generalagent.events import Notice, Progress
from generalagent.llm.base import Model, Request, estimate_tokens, message_tokens
from generalagent.messages import Message, ToolCall, Usage
from generalagent.reply import get_reply
from generalagent.text import clip, counted
from generalagent.workspace.log import Entry
from generalagent.workspace.workspace import Workspace

_RECENT_SHARE = 0.3  # of the room, for the messages that a summary leaves as they are


class Context:
    """Between summaries it only grows at its end, so providers' prompt caches keep hitting."""

    def __init__(self, workspace: Workspace, bus: Bus, statuses: Callable[[], list[str]]) -> None:
        self._workspace, self._bus, self._statuses = workspace, bus, statuses
        self._entries: list[Entry] | None = None
        self._cut_off = False
        self._sizes: list[int] = []
        self._ceiling: int | None = None  # learnt from an overflow
        self._fixed = 0  # the system prompt and the tools
        self._scale = 1.0  # the provider's count over our estimate, where that is higher
        self._clipped: set[int] = set()
        self.messages: list[Message] = []
        self.tokens = 0  # in the latest request
        self.limit = 0
        self.usage = Usage()  # spent on summaries since the loop last took it

    def load(self, model: Model) -> None:
        """Read no more of the log than one summary could take in, however long the log is."""
        if self._entries is None:
            entries, self._cut_off = self._workspace.log.window(8 * (model.context_tokens or model.default_context))
            self._replace(entries)

    @property
    def used(self) -> int:
        """About how many tokens the next request would have."""
        return self._fixed + sum(self._sizes)

    def reset(self) -> None:
        """The head has moved, or the model has changed."""
        self._entries, self._ceiling, self._scale, self.limit = None, None, 1.0, 0

    def add(self, entry: Entry) -> None:
        """Take in a new entry, or a new version of the latest one."""
        if self._entries is None:
            return
        if self._entries and self._entries[-1].id == entry.id:
            del self._entries[-1], self.messages[-1], self._sizes[-1]
        self._entries.append(entry)
        self.messages.append(entry.message)
        self._sizes.append(message_tokens(entry.message))

    async def fit(self, model: Model, request: Request) -> Request:
        """The request with as much history as fits."""
        fixed = self._fixed = estimate_tokens(request.system + (json.dumps(request.tools) if request.tools else ""))
        room = await self._room(model)
        if room - fixed < 50:
            raise ModelError(
                f"The system prompt takes about {fixed:,} tokens, and {model.name} has a context of {self.limit:,}. "
                "Raise --context-tokens, choose a model with a longer context, or give a shorter --full-prompt."
            )
        if self._cut_off or fixed + sum(self._sizes) > room:
            await self.compact(model, int((room - fixed) * _RECENT_SHARE) + 1, room - fixed)
        messages, sizes = self._within(room - fixed)
        self.tokens = fixed + sum(sizes)
        return replace(request, messages=messages)

    def learn(self, usage: Usage) -> None:
        self._scale = min(max(usage.input_tokens / max(self.tokens, 1), 1), 3)
        if self.limit * 0.97 < usage.input_tokens <= self.limit:
            warning = f"The request filled the context of {self.limit:,} tokens, so the provider may have cut it."
            self._bus.emit(Notice(warning, warning=True))

    def overflowed(self, error: ContextOverflowError) -> None:
        stated = error.limit and error.limit < min(self.limit, self.tokens * self._scale)
        self._ceiling = error.limit if stated else int(self.tokens * self._scale * 0.8)

    async def compact(self, model: Model, recent: int = 0, room: int | None = None) -> bool:
        """Summarise all but about `recent` tokens, or with 0 all but the last turn. False if nothing is that old."""
        assert self._entries is not None
        whole = await self._room(model)
        room = room or whole
        cut = self._cut(recent)
        old, kept = self._entries[:cut], self._entries[cut:]
        if not any(entry.keeps is None for entry in old):
            return False
        self._bus.emit(Progress("Summarising earlier turns"))
        summary = await self._summarise(model, [entry.message for entry in old], whole, min(room // 8, 1500))
        first, task = self._workspace.log.first_message(), self._workspace.log.entry(kept[-1].turn)
        content = prompts.render(
            "summary",
            first=_shortened(first.content if first else "", room // 10),
            summary=_shortened(summary, room // 4),
            task=_shortened(task.message.content, room // 10) if task and task.id < kept[0].id and task.parent else "",
            live=[_shortened(line, room // 10) for line in self._statuses()],
        )
        self._replace([self._workspace.append(Message("user", content, "summary"), keeps=kept[0].id), *kept])
        unread = " The oldest were too many to include." if self._cut_off else ""
        self._bus.emit(Notice(f"Summarised {counted(len(old), 'earlier message')}; the log keeps them all.{unread}"))
        self._cut_off = False
        return True

    async def _room(self, model: Model) -> int:
        """Estimated tokens that a request may have, leaving space for the reply."""
        self.limit = min(filter(None, [await model.context_limit(self.used), self._ceiling]))
        reply = min(model.max_tokens or min(self.limit // 8, 16_000), self.limit // 2)
        return int((self.limit - reply) / self._scale)

    def _cut(self, recent: int) -> int:
        """Where the kept messages begin: at a turn if one is near, and never between an action and its result."""
        assert self._entries is not None
        starts: list[int] = []
        size = 0
        for index in reversed(range(len(self._entries))):
            size += self._sizes[index]
            if size > recent and starts and (recent or self.messages[starts[-1]].role == "user"):
                break
            if self.messages[index].kind in ("message", "follow_up"):
                starts.append(index)
        turns = [index for index in starts if self.messages[index].role == "user"]
        return min(turns or starts, default=0)

    async def _summarise(self, model: Model, messages: list[Message], room: int, tokens: int) -> str:
        system = prompts.render("compact", words=max(tokens // 2, 30))
        lines = [
            f"{message.role}: {message.text}" + "".join(f"\n{call.name}({call.arguments})" for call in message.calls)
            for message in messages
        ]
        room -= estimate_tokens(system)
        for attempts_left in (2, 1, 0):
            transcript = _excerpts(lines, room)
            try:
                reply = await get_reply(model, Request(system, [Message("user", transcript)]), self._bus)
            except ContextOverflowError:
                if not attempts_left:
                    raise
                room = estimate_tokens(transcript) // 2
            else:
                break
        self.usage += reply.finish.usage or Usage(estimate_tokens(transcript), estimate_tokens(reply.text), 0, True)
        if not reply.text.strip():
            self._bus.emit(Notice("The model gave no summary, so excerpts stand in for one.", warning=True))
            return _excerpts(lines, tokens * 2)
        return reply.text.strip()

    def _within(self, room: int) -> tuple[list[Message], list[int]]:
        """If the latest messages alone are too long, the longest lose their middles, and the user is told."""
        assert self._entries is not None
        if sum(self._sizes) <= room:
            return list(self.messages), self._sizes
        most = room
        while most > 20 and sum(min(size, most) for size in self._sizes) > room:
            most = most * 9 // 10
        messages = list(self.messages)
        for index, size in enumerate(self._sizes):
            if size > most:
                message = messages[index]
                share = most // (len(message.calls) + 1)
                text = _shortened(f"{message.content}\n\n{message.attached}".strip(), share)
                calls = tuple(_shortened_call(call, share) for call in message.calls)
                messages[index] = replace(message, content=text, attached="", calls=calls, native=None)
                if self._entries[index].id not in self._clipped:
                    self._clipped.add(self._entries[index].id)
                    warning = f"A message of about {size:,} tokens does not fit the context of {self.limit:,}."
                    self._bus.emit(Notice(f"{warning} The model gets only its start and its end.", warning=True))
        return messages, [min(size, most) for size in self._sizes]

    def _replace(self, entries: list[Entry]) -> None:
        self._entries = entries
        self.messages = [entry.message for entry in entries]
        self._sizes = list(map(message_tokens, self.messages))


def _excerpts(lines: list[str], tokens: int) -> str:
    """The longest lose their middles first."""
    longest = max(map(len, lines))
    while longest > 300 and sum(estimate_tokens(clip(line, longest)) for line in lines) > tokens:
        longest = longest * 2 // 3
    return _shortened("\n\n".join(clip(line, longest) for line in lines), tokens)


def _shortened(text: str, tokens: int) -> str:
    limit, result = len(text), text
    while limit > 40 and (size := estimate_tokens(result)) > tokens:
        limit = int(limit * max(tokens, 1) / size * 0.95)
        result = clip(text, limit)
    return result


def _shortened_call(call: ToolCall, tokens: int) -> ToolCall:
    short = _shortened(call.arguments, tokens // 2)
    return (
        call if estimate_tokens(call.arguments) <= tokens else replace(call, arguments=json.dumps({"shortened": short}))
    )
