"""Cuts a user's message into its matches and the text around them."""

from collections.abc import Sequence

from generalagent.blocks.rules import Match, Rule
from generalagent.blocks.scanner import THINK, Fault, Scanner


def split(text: str, rules: Sequence[Rule]) -> list[str | Match]:
    if not rules:
        return [text]
    # To the scanner a think tag hides text. In a user's message it is only a word, so it is disguised.
    disguised = THINK.sub("<\0\\g<slash>\\g<name>>", text)
    finder = _Finder()
    scanner = Scanner(rules, finder)
    scanner.feed(disguised)
    scanner.finish()
    pieces: list[str | Match] = []
    taken = 0
    for span, match in finder.found:
        pieces.append(_undisguised(disguised[taken : span.start]))
        pieces.append(Match(match.rule, _undisguised(match.text), match.marking))
        taken = span.stop
    return [*pieces, _undisguised(disguised[taken:])]


def _undisguised(text: str) -> str:
    return text.replace("<\0", "<")


class _Finder:
    """The scanner's `Parts`. It notes where each match lies."""

    def __init__(self) -> None:
        self.found: list[tuple[range, Match]] = []
        self._position = 0
        self._block_starts = 0

    def prose(self, text: str) -> None:
        self._position += len(text)

    def prose_matched(self, match: Match) -> None:
        self.found.append((range(self._position - len(match.text), self._position), match))

    def reasoning(self, text: str) -> None:
        """There is none, as its tags are disguised."""

    def all_was_reasoning(self) -> None:
        """Likewise."""

    def block_opened(self, line: str, info: str) -> None:
        self._block_starts = self._position + line.find("`")
        self._position += len(line)

    def block_line(self, line: str) -> None:
        self._position += len(line)

    def block_closed(self, line: str, match: Match | None) -> None:
        if match:
            self.found.append((range(self._block_starts, self._position + len(line.rstrip())), match))
        self._position += len(line)

    def block_failed(self, fault: Fault, match: Match | None) -> None:
        """The rest of the message stays as it is."""
