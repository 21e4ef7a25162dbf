"""One skill, as it was when it was read."""

from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

FILE = "SKILL.md"
PREFIX = "/skill:"  # with it, a skill can be sent even if a built-in command has its name


@dataclass(frozen=True)
class Skill:
    """What a SKILL.md says."""

    name: str
    description: str  # on one line, and safe to print
    path: Path  # of its SKILL.md, in a folder that has no link in its path
    text: str = field(repr=False)  # what follows the front matter
    argument_hint: str = ""
    is_for_model: bool = True
    is_for_user: bool = True
    digest: str = field(default="", repr=False)  # of all its files, for one that has to be accepted

    @property
    def folder(self) -> Path:
        return self.path.parent

    def command(self, taken: Container[str] = ()) -> str:
        """What sends it, in a front end whose own commands are `taken`, such as {"/help"}."""
        short = f"/{self.name}"
        is_taken = short in taken or short == "/plan"  # every agent answers to /plan
        return PREFIX + self.name if is_taken else short
