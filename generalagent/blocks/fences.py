"""Fenced blocks: how one is recognised, taken apart and written."""

import re
from dataclasses import dataclass
from typing import Literal

PYTHON_TAGS = ("python", "py", "python3")
SHELL_TAGS = ("shell", "sh", "bash", "zsh")
MARK = "run"  # after the tag of a block of code, it says that the block is an action and not an example
# Whether a block has the mark, lacks it, or is of a kind that needs none.
Marking = Literal["marked", "plain", "needless"]


def template_for(info: str) -> str:
    """A `match_template` for blocks whose opening fence is followed by the regex `info`, however long the fence."""
    return rf"(`{{3,}})(?i:{info})\n(?:.*\n)?\1$"


def has_mark(info: str) -> bool:
    """Whether it is a language, the mark and perhaps options; not a command such as "npm run build"."""
    return bool(re.fullmatch(rf"\S+\s+{MARK}(?:\s+\w+=\S+)*", info, re.IGNORECASE))


def without_blocks(text: str, tag: str) -> str:
    """What a user's message says besides its blocks of one kind."""
    return re.sub(rf"(?is)(?<!`)(`{{3,}}) *{tag}\b.*?\1", "", text).strip()


@dataclass(frozen=True)
class Block:
    """A fenced block."""

    info: str  # what follows the opening fence
    body: str  # the lines between the fences, each with its newline

    @classmethod
    def parse(cls, string: str) -> "Block":
        opening, _, rest = string.strip().partition("\n")
        closing_starts = rest.rfind("\n") + 1
        return cls(info=opening.lstrip("`").strip(), body=rest[:closing_starts])

    @property
    def words(self) -> list[str]:
        """The words after the opening fence, in lower case."""
        return self.info.lower().split()

    def __str__(self) -> str:
        """Write the block with a fence that is longer than any in its body."""
        body = self.body
        if body and not body.endswith("\n"):
            body += "\n"
        inner_fences = re.findall("`{3,}", body)
        fence = max(inner_fences, key=len, default="``") + "`"
        return f"{fence}{self.info}\n{body}{fence}"
