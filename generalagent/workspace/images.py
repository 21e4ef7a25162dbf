"""The pictures in messages. Each is stored once, as a file named by its SHA-256, and is never pruned."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from generalagent.common.fileio import write_atomically
from generalagent.messages import Image, Message
from generalagent.workspace.holding import HeldBlobs

_LOST = "[A picture that was here is lost from the workspace.]"


class Images:
    def __init__(self, folder: Callable[[], Path]) -> None:
        self._folder = folder
        self._held: HeldBlobs | None = None

    def hold(self) -> None:
        """From now on keep hold of every picture, so that `restore` can write it again if its folder is deleted."""
        self._held = self._held or HeldBlobs(self._folder())
        with suppress(OSError):
            self._held.hold_only(set(os.listdir(self._folder())))

    def restore(self, thorough: bool) -> None:
        """Only a `thorough` look notices that some are missing while others are there."""
        if self._held and (thorough or self._held.seem_deleted()):
            self._held.restore()

    def close(self) -> None:
        if self._held:
            self._held.close()

    def store(self, message: Message) -> None:
        """Call it before the message is stored, which then names the pictures and does not hold them."""
        for image in message.images:
            if image.data and self._read(image) is None:
                write_atomically(self._folder() / image.sha256, image.data, 0o600)
                if self._held:
                    self._held.hold_only({*self._held.names, image.sha256})

    def loaded(self, message: Message) -> Message:
        """A stored message with the data of its pictures. A line of text stands in for a missing or damaged one."""
        if all(image.data for image in message.images):
            return message
        images = [self._read(image) for image in message.images]
        notes = [_LOST for image in images if image is None]
        content = "\n".join([message.content, *notes])
        return replace(message, content=content, images=tuple(filter(None, images)))

    def _read(self, image: Image) -> Image | None:
        if not image.sha256.isalnum():  # the workspace may be a stranger's
            return None
        try:
            found = Image.of((self._folder() / image.sha256).read_bytes(), image.media_type)
        except OSError:
            return None
        return found if found == image else None
