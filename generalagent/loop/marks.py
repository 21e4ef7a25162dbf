"""Works out whether a model uses the mark `run`, so that its plain blocks are only examples."""

from generalagent.blocks.fences import Block
from generalagent.interpreter.base import name_of
from generalagent.interpreter.lineup import Lineup
from generalagent.llm import catalogue
from generalagent.llm.base import Model
from generalagent.messages import Message
from generalagent.workspace.log import Entry, Log


class Marks:
    """It reads the answer from the log, so that resume, undo and fork all give the same one."""

    def __init__(self, log: Log, lineup: Lineup, setting: bool | None) -> None:
        self._log = log
        self._lineup = lineup
        self._setting = setting
        self._forget()

    def _forget(self) -> None:
        self._read_up_to: Entry | None = None
        self._marking_models: set[str] = set()
        self._reply: Message | None = None  # whose results are being read
        self._has_run_plain_blocks = False

    def are_used_by(self, model: Model) -> bool:
        if self._setting is not None:
            return self._setting
        self._catch_up()
        if model.name in self._marking_models:
            return True
        if self._has_run_plain_blocks or self._lineup.has_own_prompt:
            return False
        return catalogue.is_known(model.name)

    def _catch_up(self) -> None:
        head = self._log.head
        undone, entries = self._log.between(self._read_up_to, head)
        if undone:
            self._forget()
            entries = self._log.all()
        for entry in entries:
            self._read(entry.message)
        self._read_up_to = head

    def _read(self, message: Message) -> None:
        if message.kind == "message":  # a block that the user runs says nothing of the model
            self._reply = message if message.role == "assistant" else None
            if message.marked_by:
                self._marking_models.add(message.marked_by)
        elif self._reply and message.kind == "result" and message.status not in ("declined", "skipped"):
            self._has_run_plain_blocks = self._has_run_plain_blocks or self._is_plain(message)

    def _is_plain(self, result: Message) -> bool:
        if result.role == "tool" or not Block.parse(result.action).info:
            return False
        namesakes = [each for each in self._lineup.outputs if name_of(each) == result.name]
        return any(each.marking(result.action) == "plain" for each in namesakes)
