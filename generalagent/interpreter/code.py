"""What the Python, shell and AppleScript interpreters share: the mark `run`, which tells an action from an example."""

import re

from generalagent.blocks.fences import MARK, Block, Marking, template_for
from generalagent.common.masking.masks import masks_in
from generalagent.errors import ActionError
from generalagent.interpreter.base import Interpreter

_TIME_LIMIT = re.compile(r"timeout=(?P<seconds>[1-9]\d{0,8})s?")


def code_template(tags: tuple[str, ...]) -> str:
    return template_for(rf"(?:{'|'.join(tags)})(?:[ \t]+{MARK}(?:[ \t][^\n]*)?)?")


class CodeInterpreter(Interpreter):
    """A subclass that sets a template of its own matches what that says, and knows nothing of the mark."""

    action_kind = "execute"
    tags: tuple[str, ...]  # the first is the one that the prompt teaches
    language: str  # for highlighting
    flags: tuple[str, ...] = ()  # words that may follow the mark

    @property
    def takes_mark(self) -> bool:
        return self.match_template == code_template(self.tags)

    @property
    def opening(self) -> str:
        """What follows the fence of a block that is to run."""
        return f"{self.tags[0]} {MARK}" if self.takes_mark else self.tags[0]

    def marking(self, string: str) -> Marking:
        if not self.takes_mark:
            return "needless"
        return "marked" if Block.parse(string).words[1:] else "plain"

    def preview(self, string: str) -> tuple[str, str]:
        for option in self.options_of(string):
            if not (_TIME_LIMIT.fullmatch(option) or option in self.flags):
                known = " and ".join(["timeout=SECONDS", *self.flags])
                raise ActionError(f"'{option}' is not known after {self.opening}. Only {known} can follow.")
        code = Block.parse(string).body
        masks = masks_in(code)
        if masks:
            raise ActionError(
                f"{masks[0]} stands for a secret that you cannot see, and would run as that very text. "
                "Have the code take the secret from its variable or its file."
            )
        return code.rstrip("\n"), self.language

    def time_limit(self, string: str) -> float | None:
        for option in self.options_of(string):
            asked = _TIME_LIMIT.fullmatch(option)
            if asked:
                return int(asked["seconds"])
        return None

    def options_of(self, string: str) -> list[str]:
        return Block.parse(string).words[2:] if self.takes_mark else []
