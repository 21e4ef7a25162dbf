"""Our text, pictures and edits as the protocol's content. Editors read its text as Markdown."""

import base64
import re

from acp import schema

from generalagent.blocks.fences import Block
from generalagent.common.text import printable, visible, well_formed
from generalagent.interpreter.outline import FileEdit
from generalagent.messages import Image

CallContent = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)
_MARKUP = re.compile(r"[\\`*\[<~&]|(?<![^\W_])_|_(?![^\W_])|^[#>]", re.MULTILINE)
_FENCE = re.compile(r"^(?P<margin> *(?:(?:[-*+]|\d+[.)]) +)?)(?P<fence>`{3,}|~{3,})[^`\n]*$", re.MULTILINE)


def escaped(plain: str) -> str:
    """Markdown that shows just this text, line for line."""
    return _MARKUP.sub(r"\\\g<0>", printable(plain)).replace("\n", "  \n")


def fenced(code: str, language: str = "") -> str:
    return str(Block(language, visible(code)))


def closed(markdown: str) -> str:
    """Close a block that it leaves open, or all that follows would be read as code."""
    opening = None
    for line in _FENCE.finditer(markdown):
        if opening is None:
            opening = line
        elif line["fence"].startswith(opening["fence"]) and line[0].strip() == line["fence"]:
            opening = None
    if opening is None:
        return markdown
    indent = " " * len(opening["margin"])
    return f"{markdown}\n{indent}{opening['fence']}"


def text(markdown: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=well_formed(markdown))


def picture(image: Image) -> schema.ImageContentBlock:
    return schema.ImageContentBlock(data=base64.b64encode(image.data).decode(), mime_type=image.media_type)


def in_call(markdown: str) -> CallContent:
    return schema.ContentToolCallContent(content=text(markdown))


def picture_in_call(image: Image) -> CallContent:
    return schema.ContentToolCallContent(content=picture(image))


def diff(edit: FileEdit) -> CallContent:
    old = None if edit.old is None else well_formed(edit.old)
    path = well_formed(str(edit.path))
    return schema.FileEditToolCallContent(path=path, old_text=old, new_text=well_formed(edit.new or ""))
