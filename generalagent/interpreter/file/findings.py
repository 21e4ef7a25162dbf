"""Words the finder's answer for the model: what fits in a result, how much does not, and how to see that."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from generalagent.common.masking import Secrets
from generalagent.common.text import counted, visible
from generalagent.runtime.screen import spelled_out

_MOST_LINES = 200
_MOST_CHARACTERS = 12_000
_LINES_OF_EACH_FILE = (_MOST_LINES, 20, 10, 5)  # tried in turn, so that one file cannot crowd out the others
_WIDTH = 240
_BEFORE_MATCH = 80  # of a line that is wider
_REASONS = {
    "binary": "binary",
    "huge": "over 50 MB",
    "unreadable": "unreadable",
    "links": "links or special files",
    "withheld": "hidden, ignored or credential-like (name one as the path to ask for it)",
}


@dataclass(frozen=True)
class Report:
    answer: dict[str, Any]  # see `common.finder.main`
    cwd: Path
    secrets: Secrets

    def of_list(self) -> str:
        total = self.answer["total"]
        lines = sorted(
            _fitting([f"{self._label(name)}\t{counted(size, 'byte')}" for name, size in self.answer["files"]])
        )
        if not total:
            lines.append("No files match.")
        elif len(lines) < total:
            lines.append(
                f"[{total - len(lines):,} of {counted(total, 'file')} left out, the deepest first.{self._busiest()} "
                "Narrow it with a folder or a glob.]"
            )
        return "\n".join(lines + self._skipped())

    def of_search(self, regex: str) -> str:
        total = self.answer["total"]
        lines = self._matches()
        if not total:
            hint = " Each line is searched by itself." if "\\n" in regex else ""
            lines.append(f"No matches in {counted(self.answer['searched'], 'file')}.{hint}")
        elif len(lines) < total:
            files = counted(self.answer["matching_files"], "file")
            lines.append(
                f"[{total - len(lines):,} of {total:,} matching lines in {files} left out.{self._busiest()} "
                "Narrow it with a path, a glob or a stricter regex.]"
            )
        return "\n".join(lines + self._skipped())

    def notes(self) -> list[str]:
        """On the files whose encoding was guessed."""
        guesses = [f"{self._label(name)} as {encoding}" for name, encoding in self.answer.get("guesses", ())]
        if not guesses:
            return []
        others = self.answer["guessed"] - len(guesses)
        if others:
            guesses.append(f"and {others:,} more")
        return [
            f"Not valid UTF-8, and read by a guess: {', '.join(guesses)}. "
            "To state another, give encoding=NAME after the path."
        ]

    def _matches(self) -> list[str]:
        by_file = [
            [
                f"{self._label(name)}:{number}:{spelled_out(self._excerpt(before, rest))}"
                for number, before, rest in matches
            ]
            for name, matches in self.answer["files"]
        ]
        shown: list[str] = []
        for share in _LINES_OF_EACH_FILE:
            shown = _fitting([line for lines in by_file for line in lines[:share]])
            room_is_shared = len(by_file) < 2 or by_file[-1][0] in shown
            if room_is_shared:
                break
        return shown

    def _excerpt(self, before: str, rest: str) -> str:
        """Secrets are masked before the line is cut, since half of one would not be recognised."""
        line = self.secrets.mask(before + rest)
        if len(line) <= _WIDTH:
            return line
        start = max(len(self.secrets.mask(before)) - _BEFORE_MATCH, 0)
        start = min(start, len(line) - _WIDTH)
        opening = "…" if start else ""
        ending = "…" if start + _WIDTH < len(line) else ""
        return opening + line[start : start + _WIDTH] + ending

    def _label(self, name: str) -> str:
        path = os.path.join(self.answer["folder"], name).removeprefix(os.path.join(self.cwd, ""))
        return visible(path).replace("\n", "\\n")

    def _busiest(self) -> str:
        places = [f"{self._label(name)[:200]} ({number:,})" for name, number in self.answer["busiest"] if number > 1]
        return f" Most are in: {', '.join(places)}." if places else ""

    def _skipped(self) -> list[str]:
        skipped = self.answer["skipped"]
        parts = [f"{skipped[reason]:,} {words}" for reason, words in _REASONS.items() if reason in skipped]
        return [f"[Skipped: {'; '.join(parts)}.]"] if parts else []


def _fitting(lines: list[str]) -> list[str]:
    size = 0
    for index, line in enumerate(lines[:_MOST_LINES]):
        size += len(line) + 1
        if size > _MOST_CHARACTERS:
            return lines[:index]
    return lines[:_MOST_LINES]
