"""Shows the pictures of a turn: drawn where the terminal can, and always with a path that a viewer can open."""

import atexit
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from generalagent import events
from generalagent.agent import Agent
from generalagent.common.fileio import cause, write_atomically
from generalagent.frontend.paths import short
from generalagent.messages import Image
from generalagent.terminal import graphics
from generalagent.terminal.page import Page
from generalagent.workspace import places

_NEVER_FOLDED = 10  # lines at the end of an output


class Gallery:
    """A listener for the events of one turn."""

    def __init__(self, agent: Agent, page: Page) -> None:
        self._agent = agent
        self._page = page

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Steered):
            draw_all(event.pictures, self._page)
        elif isinstance(event, events.ActionFinished) and event.pictures:
            are_named = self._figures_named_in(event.output) >= len(event.pictures)
            for picture in event.pictures:
                draw_all([picture], self._page)
                if not are_named:
                    self._say_where(picture)

    def _figures_named_in(self, output: str) -> int:
        """Count the workspace's files that are on the screen already. A path from inside the sandbox is not one."""
        if self._agent.directory is None:
            return 0
        end = "\n".join(output.splitlines()[-_NEVER_FOLDED:])
        paths = re.findall(rf"(?m){re.escape(str(self._agent.directory))}/\.generalagent/.*\.png$", end)
        return sum(map(os.path.isfile, set(paths)))

    def _say_where(self, picture: Image) -> None:
        directory = self._agent.directory
        try:
            folder = places.pictures_of(directory) if directory else _folder_until_exit()
            path = folder / f"{picture.sha256[:12]}.{picture.media_type.removeprefix('image/')}"
            write_atomically(path, picture.data, 0o600)
        except OSError as error:
            self._page.line(f"The picture could not be saved for you to see: {cause(error)}.", "yellow")
        else:
            self._page.line(f"Picture: {short(path)}", "dim")


def draw_all(pictures: Iterable[Image], page: Page) -> None:
    for picture in pictures:
        graphics.draw(picture.data, page)


@cache
def _folder_until_exit() -> Path:
    folder = tempfile.mkdtemp(prefix="generalagent-pictures-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
