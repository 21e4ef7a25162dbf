"""Reads an editor's prompt: its text, its pictures, and the files that it embeds or links to."""

import base64
import binascii
import mimetypes
import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from acp import schema

from generalagent.common.pictures import picture_from
from generalagent.common.text import well_formed
from generalagent.errors import AgentError
from generalagent.frontend import attachments
from generalagent.frontend.attachments import Attached
from generalagent.frontend.commands_typed import is_command
from generalagent.messages import Image

_LOCAL_FILE = re.compile(r"file:(?://(?:localhost)?)?(?P<path>/(?!/)[^?#]*)")
PromptBlock = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


def text_of(blocks: Sequence[PromptBlock], cwd: Path) -> str:
    """The message, in which a resource stands by its name. Its content is data, and never a part of the message."""
    text = ""
    for block in blocks:
        piece = block.text if isinstance(block, schema.TextContentBlock) else _mention(_name_of(block, cwd), text)
        touches = piece[:1].strip() and text[-1:].strip()
        text += f" {piece}" if touches else piece
    return well_formed(text).strip()


def _mention(name: str, after: str) -> str:
    """A name never begins a command, and in one it is a single word."""
    if not name:
        return ""
    return shlex.quote(name) if is_command(after.lstrip()) else f"@{name}"


def attached_to(blocks: Sequence[PromptBlock], cwd: Path, say: Callable[[str], None]) -> Attached:
    gathered = _Gathered(cwd, say)
    for block in blocks:
        gathered.add(block)
    return attachments.joined(gathered.found)


@dataclass
class _Gathered:
    cwd: Path
    say: Callable[[str], None]
    found: dict[str, str | Image] = field(default_factory=dict)

    def add(self, block: PromptBlock) -> None:
        name = _name_of(block, self.cwd)
        notes: list[str] = []  # on what could not be read, or was guessed
        match block:
            case schema.TextContentBlock():
                self.found |= attachments.attachments(block.text, self.cwd, self.say)
            case schema.ImageContentBlock():
                name = f"image {len(self.found) + 1}"
                self.found[name] = picture_from(_decoded(block.data, name), name)
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
                self._add_text(name, resource.text)
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as resource):
                self.found[name] = _from_blob(name, resource, notes)
            case schema.ResourceContentBlock():
                self._add_link(name, _local_path(block.uri), notes)
            case _:
                raise AgentError("Audio cannot be sent to the model.")
        for note in notes:
            self.say(f"{name}: {note}")

    def _add_text(self, name: str, text: str) -> None:
        """Two selections of one file may have one name."""
        earlier = self.found.get(name)
        attached = attachments.from_text(name, well_formed(text))
        self.found[name] = f"{earlier}\n\n{attached}" if isinstance(earlier, str) else attached

    def _add_link(self, name: str, path: Path | None, notes: list[str]) -> None:
        """A link to anything but a file here is not followed. The model has its address."""
        if path is None or name in self.found:
            return
        if os.path.exists(path):
            self.found[name] = attachments.from_file(name, path, None, notes)
        else:
            self.say(f"There is no file {name}, so it is not attached.")


def _name_of(block: PromptBlock, cwd: Path) -> str:
    if isinstance(block, schema.ResourceContentBlock):
        uri = block.uri
    elif isinstance(block, schema.EmbeddedResourceContentBlock):
        uri = block.resource.uri
    else:
        return ""
    path = _local_path(uri)
    name = uri
    if path:
        _, mark, lines = uri.partition("#")
        name = f"{path.relative_to(cwd) if path.is_relative_to(cwd) else path}{mark}{lines}"
    return " ".join(name.splitlines())  # on a line of its own, a part of a name could open a block


def _local_path(uri: str) -> Path | None:
    found = _LOCAL_FILE.match(uri)
    return Path(unquote(found["path"])) if found else None


def _decoded(data: str, name: str) -> bytes:
    try:
        return base64.b64decode(data)
    except (binascii.Error, ValueError):
        raise AgentError(f"Cannot attach {name}: its data is not base64.") from None


def _from_blob(name: str, resource: schema.BlobResourceContents, notes: list[str]) -> str | Image:
    data = _decoded(resource.blob, name)
    suffix = mimetypes.guess_extension(resource.mime_type or "")
    if suffix in (None, ".bin"):
        suffix = PurePosixPath(name).suffix
    return attachments.from_bytes(name, data, suffix or "", notes)
