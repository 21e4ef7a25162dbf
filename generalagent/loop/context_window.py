"""The context window: the part of the history that the model gets, summarised when it no longer fits."""

import json
from dataclasses import replace

from generalagent import prompts
from generalagent.common.text import counted
from generalagent.errors import ContextOverflowError, ModelError
from generalagent.events import Notice, Progress
from generalagent.events.bus import Bus
from generalagent.interpreter.lineup import Lineup
from generalagent.llm.base import Model, Request
from generalagent.llm.catalogue import context_limit, listed_window, price_tier
from generalagent.llm.tokens import estimate_tokens, message_tokens
from generalagent.loop import instructions, old_results
from generalagent.loop.context_use import ContextUse
from generalagent.loop.delegation import entries_of_sub_agent
from generalagent.loop.summarising import shortened, shortened_message, summarise
from generalagent.messages import Message, Usage
from generalagent.workspace.cleaning import cleaned_entry
from generalagent.workspace.log import Entry
from generalagent.workspace.workspace import Workspace

_RECENT_SHARE = 0.3  # of the room, for the messages that a summary leaves as they are
_FULLEST_AFTER_A_BATCH = 0.85  # of the room; any fuller, and old outputs would leave at almost every step
_NEARLY_FULL = 0.97  # of the limit
_SHARE_AFTER_AN_OVERFLOW = 0.8  # of the refused request, if the provider names no limit
_LARGEST_SCALE = 3
_MOST_CHARACTERS_IN_A_TOKEN = 8
# These are in tokens.
_LEAST_ROOM = 50
_LONGEST_SUMMARY = 1500
_USUAL_ROOM_FOR_A_REPLY = 16_000


class ContextWindow:
    """It follows the log by itself. Between summaries and batches of `old_results` it only grows, so caches hit."""

    def __init__(self, workspace: Workspace, bus: Bus, lineup: Lineup) -> None:
        self._workspace = workspace
        self._bus = bus
        self._lineup = lineup
        self._brief: Entry | None = None  # if this is a sub-agent's
        self._is_loaded = False
        self._head: Entry | None = None  # the log's, when it was last looked at
        # These three have an item for each message. The latter two are kept because every step needs them whole.
        self._entries: list[Entry] = []
        self._messages: list[Message] = []
        self._sizes: list[int] = []
        self._departed = old_results.Departed(lineup.is_lasting)
        self._has_unread_entries = False  # the log was too long to load
        self._ceiling: int | None = None  # learnt from an overflow
        self._fixed_tokens = 0  # the system prompt and the tools
        self._scale = 1.0  # the provider's count over our estimate, where that is higher
        self._warned_of: set[int] = set()  # entries that were too long
        self._summaries_usage = Usage()
        self.tokens = 0  # in the latest request
        self.limit = 0
        self._dearer_above: int | None = None

    def for_sub_agent(self, brief: Entry) -> "ContextWindow":
        window = ContextWindow(self._workspace, self._bus, self._lineup)
        window._brief = brief
        window._ceiling = self._ceiling
        return window

    def load(self, model: Model) -> None:
        """Read no more of the log than one summary could take in, however long the log is."""
        if self._is_loaded:
            return
        most = _MOST_CHARACTERS_IN_A_TOKEN * (model.context_tokens or listed_window(model))
        characters = most
        while True:
            entries, self._has_unread_entries = self._workspace.log.window(characters, delegated=bool(self._brief))
            self._departed = old_results.Departed(self._lineup.is_lasting)
            self._start_with(entries)
            has_stubs = self._departed.outputs_before > 0  # which take less room than the log does for them
            is_full = sum(len(message.text) for message in self._messages) > most
            if is_full or not (self._has_unread_entries and has_stubs):
                return
            characters *= 2

    def reset(self) -> None:
        """The head has moved, or the model has changed."""
        self._is_loaded = False
        self._ceiling = None
        self._scale = 1.0
        self.limit = 0
        self._dearer_above = None

    def forget_entries(self) -> None:
        """Read the entries again, because one that is not the last has been amended."""
        if self._is_loaded:
            self._catch_up()
            entries = (self._workspace.log.entry(entry.id) for entry in self._entries)
            self._start_with([entry for entry in entries if entry])

    @property
    def messages(self) -> list[Message]:
        self._catch_up()
        return self._messages

    def use(self) -> ContextUse:
        self._catch_up()
        return ContextUse(self._fixed_tokens + sum(self._sizes), self.limit, len(self._messages), self._dearer_above)

    async def measure(self, model: Model) -> ContextUse:
        self.load(model)
        if not self.limit:
            await self._room(model)
        return self.use()

    def take_summaries_usage(self) -> Usage:
        """What summaries have cost since this was last asked."""
        usage = self._summaries_usage
        self._summaries_usage = Usage()
        return usage

    async def fit(self, model: Model, request: Request) -> Request:
        """The request, with as much history as fits."""
        tools = json.dumps(request.tools) if request.tools else ""
        self._fixed_tokens = estimate_tokens(request.system + tools)
        room = await self._room(model) - self._fixed_tokens
        if room < _LEAST_ROOM:
            raise ModelError(
                f"The system prompt takes about {self._fixed_tokens:,} tokens, and {model.name} has a context of "
                f"{self.limit:,}. Raise --context-tokens, choose a model with a longer context, or give a shorter "
                "--full-prompt."
            )
        cheap_room = self._below_the_price_tier(room)
        recent = int(cheap_room * _RECENT_SHARE) + 1
        self._drop_old_pictures()
        if sum(self._sizes) > cheap_room and not self._has_unread_entries:
            self._drop_old_outputs(recent, cheap_room)
        if self._has_unread_entries or sum(self._sizes) > cheap_room:
            await self.compact(model, recent, cheap_room)
        self.tokens = self._fixed_tokens + sum(self._sizes)
        messages = list(self._messages) if sum(self._sizes) <= room else self._shortened_to(room)
        return replace(request, messages=messages)

    def learn(self, usage: Usage) -> None:
        """Correct our estimates by the provider's count of the latest request."""
        ratio = usage.input_tokens / max(self.tokens, 1)
        self._scale = min(max(ratio, 1), _LARGEST_SCALE)
        if self.limit * _NEARLY_FULL < usage.input_tokens <= self.limit:
            warning = f"The request filled the context of {self.limit:,} tokens, so the provider may have cut it."
            self._bus.emit(Notice(warning, warning=True))

    def overflowed(self, error: ContextOverflowError) -> None:
        sent = self.tokens * self._scale
        explains_it = error.limit and error.limit < min(self.limit, sent)
        self._ceiling = error.limit if explains_it else int(sent * _SHARE_AFTER_AN_OVERFLOW)

    async def compact(self, model: Model, recent: int = 0, room: int | None = None) -> bool:
        """Summarise all but about `recent` tokens, or with 0 all but the last turn. False if nothing is that old."""
        whole_room = self._below_the_price_tier(await self._room(model))
        room = room or whole_room
        cut = self._cut(recent)
        old = self._entries[:cut]
        kept = self._entries[cut:]
        if all(entry.is_summary for entry in old):
            return False
        self._bus.emit(Progress("Summarising earlier turns"))
        whole_messages = [entry.message for entry in old]
        summary = await summarise(model, whole_messages, self._bus, whole_room, length=min(room // 8, _LONGEST_SUMMARY))
        self._summaries_usage += summary.usage
        text = self._with_what_carries_over(summary.text, kept, room)
        surroundings = next((each.surroundings for each in whole_messages if each.surroundings), "")
        message = Message("user", text, "summary", surroundings=shortened(surroundings, room // 8))
        self._start_with([self._workspace.append(message, keeps=kept[0].id), *kept])
        unread = " The oldest were too many to include." if self._has_unread_entries else ""
        self._bus.emit(Notice(f"Summarised {counted(len(old), 'earlier message')}; the log keeps them all.{unread}"))
        self._has_unread_entries = False
        return True

    def _drop_old_pictures(self) -> None:
        start = old_results.start_of_kept_pictures(self._entries, self._messages)
        if start is not None:
            self._record_batch(old_results.PICTURES, self._entries[start])

    def _drop_old_outputs(self, recent: int, room: int) -> None:
        """Nothing leaves if a summary would be needed all the same."""
        start = old_results.start_of_recent(self._messages, self._sizes, recent)
        if start == 0:
            return
        first_kept = self._entries[start]
        departed = replace(
            self._departed,
            outputs_before=max(first_kept.id, self._departed.outputs_before),
            pictures_before=max(first_kept.id, self._departed.pictures_before),
            request=self._entries[-1].turn,
        )
        size = sum(message_tokens(departed.what_remains_of(entry)) for entry in self._entries)
        if size <= room * _FULLEST_AFTER_A_BATCH:
            self._record_batch(old_results.OUTPUTS, first_kept)

    def _record_batch(self, what: str, first_kept: Entry) -> None:
        head = self._workspace.log.head
        assert head
        note = self._workspace.append(old_results.batch_note(what, first_kept, head))
        self._start_with([*self._entries, note])
        self._bus.emit(Notice(f"Some {what} left the model's context; the log keeps them all."))

    def _with_what_carries_over(self, summary: str, kept: list[Entry], room: int) -> str:
        """The first message, the request in hand, skills and what is live are not left to the model's summary."""
        log = self._workspace.log
        first = None if self._brief else log.first_message()
        request = self._brief or log.entry(kept[-1].turn)
        own = entries_of_sub_agent(log) if self._brief else [each for each in log.all() if not each.message.delegated]
        is_request_lost = request and request.id < kept[0].id and request.parent  # with no parent, it is `first`
        return prompts.render(
            "summary",
            first=shortened(first.content if first else "", room // 10),
            summary=shortened(summary, room // 4),
            task=shortened(request.message.content, room // 10) if request and is_request_lost else "",
            live=[shortened(line, room // 10) for line in self._lineup.statuses()],
            instructions=instructions.carried_over(self._lineup, own, kept, room // 4),
        )

    async def _room(self, model: Model) -> int:
        """Estimated tokens that a request may have, leaving space for the reply."""
        limit = await context_limit(model, self.use().tokens)
        self.limit = min(limit, self._ceiling or limit)
        self._dearer_above = price_tier(model, self.limit)
        wanted_for_reply = model.max_tokens or min(self.limit // 8, _USUAL_ROOM_FOR_A_REPLY)
        return int((self.limit - min(wanted_for_reply, self.limit // 2)) / self._scale)

    def _below_the_price_tier(self, room: int) -> int:
        """The part of `room` that the lower price covers. A turn whose request needs more is given it all."""
        if not self._dearer_above or not self._entries:
            return room
        cheap_room = int(self._dearer_above * _NEARLY_FULL / self._scale) - self._fixed_tokens
        turn = self._entries[-1].turn
        request = sum(size for entry, size in zip(self._entries, self._sizes, strict=True) if entry.id == turn)
        return room if request > cheap_room * (1 - _RECENT_SHARE) else min(room, cheap_room)

    def _cut(self, recent: int) -> int:
        """Where the kept messages begin: at a turn if one is near, and never between an action and its result."""
        messages = self._messages
        keeps_last_turn = recent == 0
        starts: list[int] = []  # places where a cut would do no harm, latest first
        size = 0
        for index in reversed(range(len(messages))):
            size += self._sizes[index]
            has_a_whole_turn = bool(starts) and messages[starts[-1]].role == "user"
            has_enough = has_a_whole_turn if keeps_last_turn else bool(starts)
            if size > recent and has_enough:
                break
            if messages[index].kind in ("message", "follow_up"):
                starts.append(index)
        turns = [index for index in starts if messages[index].role == "user"]
        return min(turns or starts, default=0)

    def _shortened_to(self, room: int) -> list[Message]:
        """The latest messages alone are too long, so the longest lose their middles, and the user is told."""
        most = room
        while most > 20 and sum(min(size, most) for size in self._sizes) > room:
            most = most * 9 // 10
        self.tokens = self._fixed_tokens + sum(min(size, most) for size in self._sizes)
        messages = list(self._messages)
        for index, size in enumerate(self._sizes):
            if size > most:
                messages[index] = shortened_message(messages[index], most)
                self._warn_once(self._entries[index], size)
        return messages

    def _warn_once(self, entry: Entry, size: int) -> None:
        if entry.id not in self._warned_of:
            self._warned_of.add(entry.id)
            warning = f"A message of about {size:,} tokens does not fit the context of {self.limit:,}."
            self._bus.emit(Notice(f"{warning} The model gets only its start and its end.", warning=True))

    def _start_with(self, entries: list[Entry]) -> None:
        self._entries = []
        self._messages = []
        self._sizes = []
        for entry in entries:
            if old_results.is_batch_note(entry.message):
                self._departed = self._departed.after(entry)
        for entry in entries:
            self._add(entry)
        self._head = self._workspace.log.head
        self._is_loaded = True

    def _catch_up(self) -> None:
        """Take in what the log has gained. Of the entries already here, only the last can have been amended."""
        if not self._is_loaded:
            return
        log = self._workspace.log
        head = log.head
        if head is self._head:
            return
        for entry in log.since(self._head):
            if entry.message.delegated != bool(self._brief):
                continue
            if self._entries and self._entries[-1].id == entry.id:
                if entry.message == self._entries[-1].message:
                    continue
                del self._entries[-1], self._messages[-1], self._sizes[-1]
            if not entry.is_summary:
                self._add(entry)
        self._head = head

    def _add(self, entry: Entry) -> None:
        if old_results.is_batch_note(entry.message):
            return
        entry = cleaned_entry(entry, self._workspace.secrets)
        message = self._workspace.images.loaded(self._departed.what_remains_of(entry))
        self._entries.append(entry)
        self._messages.append(message)
        self._sizes.append(message_tokens(message))
