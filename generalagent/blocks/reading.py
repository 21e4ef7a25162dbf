"""Decides which of a reply's blocks are actions, what is shown, and where the reply ends.

A block that is marked, or needs no mark, is an action. A plain block is an example, if the model uses the mark. From
any other model the first plain block is an action too, and if nobody is to be asked about it, it ends the reply.

After an action, text that imitates a result ends the reply, since what follows it rests on an invention.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from generalagent.blocks import imitation
from generalagent.blocks.fences import has_mark
from generalagent.blocks.rules import Match, Rule
from generalagent.blocks.scanner import Fault
from generalagent.events import Notice, Part, Reasoning, Text

Problem = Fault | Literal["call_as_text", "unknown_language", "fence_within_a_line"]
Shown = Text | Reasoning | Notice
# A reply that has ended is read on in silence for so many characters, in case all of it turns out to be reasoning.
_LOOKAHEAD = 16_000
_LOOKAHEAD_AFTER_OUR_HEADING = 2_000


@dataclass(frozen=True)
class Conventions:
    """How one model's replies are read. With no rules, all of a reply is its answer."""

    rules: Sequence[Rule] = ()
    uses_mark: Callable[[], bool] = lambda: False  # called only when it matters, as finding out is slow
    is_asked_about: Callable[[Match], bool] = lambda match: False
    has_tools: bool = False


@dataclass(frozen=True)
class Found:
    """An action in a reply."""

    match: Match
    end: int  # in the reply's text


class Reading:
    """The scanner's `Parts`, for one reply. Call `finish` after the scanner's."""

    def __init__(self, conventions: Conventions, show: Callable[[Shown], None]) -> None:
        self._conventions = conventions
        self._emit = show
        self._start()

    def _start(self) -> None:
        self.actions: list[Found] = []
        self.problem: Problem | None = None
        self.has_ended = False  # what comes now does not count
        self.has_dropped_text = False  # more than blank lines came after the end
        self._lookahead = _LOOKAHEAD
        self._shown: list[str] = []
        self._shown_length = 0
        self._shown_prose: list[str] = []
        self._held: list[Text] = []  # after an action, until it is known to imitate no result
        self._line: list[str] = []  # the line of prose so far, after an action
        self._is_watchful = False  # for imitations
        self._block_is_held = False
        self._block_has_mark = False
        self._has_unknown_language = False  # in a marked block, which ends the reply
        self._owes_notice = False  # if an action comes after an imitation
        self._has_mark = False
        self._plain: Found | None = None

    @property
    def text(self) -> str:
        return "".join(self._shown)

    @property
    def is_done(self) -> bool:
        """Whether nothing that comes could matter."""
        return self._lookahead < 0 or self.problem is not None

    def finish(self) -> None:
        self._check_line()
        if self._has_unknown_language:
            self.problem = "unknown_language"
        # Words after the last action may be a caveat, which the user should see, or a claim about a result that has
        # not come, which the history must not keep. From a model that does not follow the prompt they are the latter.
        has_last_words = any(held.text.strip() for held in self._held)
        if has_last_words and self._uses_mark():
            for held in self._held:
                self._emit(held)
        has_answered = not (self.actions or self.problem)
        can_act = self._conventions.rules or self._conventions.has_tools
        prose = "".join(self._shown_prose) if has_answered and can_act else ""
        if imitation.has_call_as_text(prose):
            self.problem = "call_as_text"
        elif self._conventions.rules and _opens_an_action_within_a_line(prose):
            self.problem = "fence_within_a_line"

    # The scanner's parts

    def prose(self, text: str) -> None:
        if not self._is_watchful:
            self._show(text, "prose")
            return
        for piece in text.splitlines(keepends=True):
            self._line.append(piece)
            self._hold(piece, "prose")
            if piece.endswith("\n"):
                self._check_line()

    def prose_matched(self, match: Match) -> None:
        self._check_line()
        if not self.has_ended:
            self._release()
            self._take(match)

    def reasoning(self, text: str) -> None:
        if not self.has_ended:
            self._emit(Reasoning(text))

    def all_was_reasoning(self) -> None:
        if self._lookahead < 0:
            return
        if self.actions:
            self._emit(Notice("That was a draft in the model's reasoning, and is not run."))
        self._start()

    def block_opened(self, line: str, info: str) -> None:
        self._check_line()
        self._block_is_held = self._is_watchful and imitation.is_result_fence(info)
        self._block_has_mark = "```" in line and has_mark(info)
        self._add_to_block(line, "fence")

    def block_line(self, line: str) -> None:
        self._add_to_block(line, "code")

    def block_closed(self, line: str, match: Match | None) -> None:
        if self._block_is_held and match is None:
            self._end_at_imitation()
        self._block_is_held = False
        if self.has_ended or match is None or self._is_example(match):
            self._add_to_block(line, "fence")
            self._note_block_not_taken(match)
            return
        fence = line.rstrip()
        self._add_to_block(fence, "fence")
        self._take(match)
        self.prose(line[len(fence) :])

    def block_failed(self, fault: Fault, match: Match | None) -> None:
        if self._block_is_held and match is None:
            self._end_at_imitation()
        if self.has_ended or self._plain or match is None or self._is_example(match):
            return
        self._release()
        self.problem = fault

    # Actions

    def _uses_mark(self) -> bool:
        return self._has_mark or self._conventions.uses_mark()

    def _is_example(self, match: Match) -> bool:
        return match.marking == "plain" and (self._plain is not None or self._uses_mark())

    def _note_block_not_taken(self, match: Match | None) -> None:
        """One that was meant to run is not passed over in silence."""
        if match is None:
            if self._block_has_mark and self._conventions.rules and not (self.has_ended or self._plain):
                self._has_unknown_language = True
                self.has_ended = True
                self._is_watchful = True
        elif self._owes_notice and match.marking != "plain" and self._lookahead >= 0:
            self._owes_notice = False
            self._emit(
                Notice("The later actions are dropped, as the model seems to have guessed a result before them.")
            )

    def _take(self, match: Match) -> None:
        found = Found(match, self._shown_length)
        self.actions.append(found)
        if match.marking == "marked":
            self._has_mark = True
            if self._plain:  # so that was an example
                self.actions.remove(self._plain)
                self._plain = None
        elif match.marking == "plain":
            self._plain = found
            self.has_ended = not self._conventions.is_asked_about(match)
        # The user is to see all that follows a plain block, which may be the caveat to an example.
        self._is_watchful = self.has_ended or self._plain is None

    def _check_line(self) -> None:
        line = "".join(self._line)
        self._line.clear()
        if not self.has_ended and imitation.is_result_line(line):
            self._end_at_imitation()
        if self.has_ended:
            self._pass_over(line)

    def _end_at_imitation(self) -> None:
        self._owes_notice = self._owes_notice or not self.has_ended
        self.has_ended = True
        self.has_dropped_text = True
        self._held.clear()

    def _pass_over(self, line: str) -> None:
        self.has_dropped_text = self.has_dropped_text or bool(line.strip())
        self._lookahead -= len(line)
        if imitation.is_our_heading(line):
            self._lookahead = min(self._lookahead, _LOOKAHEAD_AFTER_OUR_HEADING)

    # Showing

    def _add_to_block(self, line: str, part: Part) -> None:
        if self.has_ended:
            self._pass_over(line)
        elif self._block_is_held:
            self._hold(line, part)
        else:
            self._release()
            self._show(line, part)

    def _hold(self, text: str, part: Part) -> None:
        if not self.has_ended:
            self._held.append(Text(text, part))

    def _release(self) -> None:
        for held in self._held:
            self._show(held.text, held.part)
        self._held.clear()

    def _show(self, text: str, part: Part) -> None:
        if text:
            self._shown.append(text)
            self._shown_length += len(text)
            if part == "prose":
                self._shown_prose.append(text)
            self._emit(Text(text, part))


def _opens_an_action_within_a_line(prose: str) -> bool:
    """As in "Let me look.```shell run", which opens no block."""
    lines = (line for line in prose.split("\n")[:-1] if line.count("```") == 1)
    return any(has_mark(line.rpartition("`")[2].strip()) for line in lines)
