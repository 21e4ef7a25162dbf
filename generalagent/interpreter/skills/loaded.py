"""How a skill's text stands in the conversation, whether the user sent it or the model read it.

It is recognised by the message alone, so that a resume, an undo or a fork keeps the same things in the context.
"""

import re
from pathlib import Path

from generalagent.blocks.fences import Block
from generalagent.errors import AgentError
from generalagent.interpreter.base import Instructions
from generalagent.interpreter.session import Session
from generalagent.interpreter.skills.catalogue import Catalogue
from generalagent.interpreter.skills.skill import Skill
from generalagent.messages import Message

_LONGEST = 1_000_000  # characters that the arguments may add
_PLACEHOLDER = r"\$ARGUMENTS\[(?P<index>\d{1,4})\]|\$ARGUMENTS(?![A-Za-z0-9_])|\$\{CLAUDE_SKILL_DIR\}"
_WORD = r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)"""
_HEADING = r"\[The skill (?P<name>\S+), whose files are in [^\n]*\]\n"


def as_sent(skill: Skill, arguments: str) -> str:
    text = Block("markdown", _filled(skill, arguments))
    return f"{_heading(skill)}{text}\nThe user has called this skill. Follow it."


def as_read(page: str, path: Path, session: Session) -> str:
    """The result of a `file read`, which has a heading if it is a page of a skill's SKILL.md."""
    skill = Catalogue.of(session).skill_in(path)
    return _heading(skill) + page if skill else page


def instructions_in(message: Message) -> Instructions | None:
    if message.kind == "result" and message.name == "file":
        heading = re.match(_HEADING, message.content)
        if heading and "read" in Block.parse(message.action).words[:2]:  # a listing begins with any file's name
            first_line, _, _ = message.content[heading.end() :].partition("\t")
            return Instructions(f"{heading['name']} from line {first_line}", message.content)
    if message.kind == "message" and message.content.lstrip().startswith("/"):
        heading = re.match(_HEADING, message.attached)
        if heading:
            block = _first_block(message.attached[heading.end() :])
            return Instructions(heading["name"], heading[0] + block)
    return None


def _heading(skill: Skill) -> str:
    return f"[The skill {skill.name}, whose files are in {str(skill.folder)!r}]\n"


def _first_block(text: str) -> str:
    """Without the data that came with the same message. No fence inside it is as long as its own."""
    fence = text[: len(text) - len(text.lstrip("`"))]
    block, closing, _ = text.partition(f"\n{fence}")
    return block + closing


def _filled(skill: Skill, arguments: str) -> str:
    """In one pass, so that what is put in stays as it was typed."""
    if skill.text.count("$ARGUMENTS") * len(arguments) > _LONGEST:
        raise AgentError(f"The arguments would add over {_LONGEST:,} characters to the skill {skill.name}.")

    def value(placeholder: re.Match[str]) -> str:
        if placeholder["index"]:
            index = int(placeholder["index"])
            return words[index] if index < len(words) else ""
        return arguments if placeholder[0] == "$ARGUMENTS" else str(skill.folder)

    words = _words(arguments) if "$ARGUMENTS[" in skill.text else []
    return re.sub(_PLACEHOLDER, value, skill.text)


def _words(arguments: str) -> list[str]:
    """Quotes group words. One inside a word, as in "don't", is only a character."""
    return [double or single or bare for double, single, bare in re.findall(_WORD, arguments)]
