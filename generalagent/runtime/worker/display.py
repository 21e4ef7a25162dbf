"""Shows values as a notebook would: tables with all their columns, and figures as pictures."""

from __future__ import annotations

import base64
import builtins
import contextlib
import hashlib
import io
import os
import sys
import weakref
from typing import Any, Iterator, NamedTuple

from .after_import import after_import

_MOST_FIGURES = 8  # that one block sends
_LONGEST_SIDE = 2000  # pixels, of an image that is shown
_TABLE_OPTIONS = {"display.max_columns": 100, "display.width": 200}


class _Shown(NamedTuple):
    digest: bytes
    caption: str


class Figures:
    """The pictures of the running block. A figure stays open, and is shown again by a block that changes it."""

    def __init__(self) -> None:
        self.folder = ""
        self._pictures: list[bytes] = []
        self._changed: weakref.WeakSet[Any] = weakref.WeakSet()
        self._shown: weakref.WeakKeyDictionary[Any, _Shown] = weakref.WeakKeyDictionary()
        self._shown_in_block: weakref.WeakSet[Any] = weakref.WeakSet()

    def watch_artists(self, module: Any) -> None:
        """A figure's own `stale` will not do: drawing clears it, and a restored figure's parts no longer set it."""
        stale = module.Artist.stale

        def set_stale(artist: Any, value: bool) -> None:
            stale.fset(artist, value)
            figure = getattr(artist, "figure", None) if value else None
            if figure is not None:
                self._changed.add(figure)

        module.Artist.stale = stale.setter(set_stale)

    def replace_show(self, pyplot: Any) -> None:
        def show(*arguments: object, **keywords: object) -> None:
            for figure in _open_figures():
                if not self._show_if_new(figure) and figure not in self._shown_in_block:
                    print(f"{self._shown[figure].caption} (as shown before)")
            pyplot.close("all")

        pyplot.show = show
        pyplot.Figure.show = lambda figure, warn=True: self.show_figure(figure)

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        """Around a block. Unless it is interrupted, the open figures that it drew on are shown at its end."""
        self._changed.clear()
        self._shown_in_block.clear()
        try:
            yield
        except (Exception, SystemExit):
            self._show_changed()
            raise
        self._show_changed()

    def _show_changed(self) -> None:
        drawn = [figure for figure in _open_figures() if figure in self._changed and len(figure.get_children()) > 1]
        for position, figure in enumerate(drawn):
            if len(self._pictures) >= _MOST_FIGURES:
                print(f"{len(drawn) - position} more figures are not shown: a block shows {_MOST_FIGURES} at most.")
                return
            try:
                self._show_if_new(figure)
            except Exception as error:
                print(f"Figure {figure.number} cannot be drawn: {type(error).__name__}: {error}")

    def take(self) -> list[str]:
        pictures = [base64.b64encode(picture).decode() for picture in self._pictures]
        self._pictures.clear()
        return pictures

    def show_figure(self, figure: Any) -> None:
        if figure not in self._shown_in_block:
            self._shown.pop(figure, None)
        self._show_if_new(figure)

    def show_image(self, image: Any) -> None:
        copy = image.copy() if image.mode in ("1", "L", "RGB") else image.convert("RGBA")
        copy.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        file = io.BytesIO()
        copy.save(file, "PNG")
        self._add(file.getvalue())

    def _show_if_new(self, figure: Any) -> bool:
        """Gives whether it looks different from when it was last shown."""
        before = self._shown.get(figure)
        if before and figure not in self._changed:
            return False
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=120, bbox_inches="tight")
        self._changed.discard(figure)
        digest = hashlib.sha256(file.getvalue()).digest()
        if before and before.digest == digest:
            return False
        self._shown[figure] = _Shown(digest, self._add(file.getvalue()))
        self._shown_in_block.add(figure)
        return True

    def _add(self, picture: bytes) -> str:
        """Save a picture and send it. Gives the line that says where it is."""
        try:
            caption = f"Figure saved as {self._save(picture)}"
        except OSError as error:
            caption = f"The figure could not be saved: {error.strerror}"
        print(caption)
        if len(self._pictures) < _MOST_FIGURES:
            self._pictures.append(picture)
        else:
            print(f"It is not shown: a block shows {_MOST_FIGURES} figures at most.")
        return caption

    def _save(self, picture: bytes) -> str:
        os.makedirs(self.folder, exist_ok=True)
        number = len(os.listdir(self.folder))
        while True:
            number += 1
            path = os.path.join(self.folder, f"figure-{number}.png")
            with contextlib.suppress(FileExistsError), open(path, "xb") as file:
                file.write(picture)
                return path


figures = Figures()


def install(folder: str) -> None:
    figures.folder = folder
    vars(builtins)["display"] = display
    after_import("matplotlib.artist", figures.watch_artists)
    after_import("matplotlib.pyplot", figures.replace_show)
    after_import("pandas", _widen_tables)


def display(*values: Any, **options: object) -> None:
    """Show each value: a figure or an image as a picture, and anything else as text."""
    for value in values:
        if _is_a(value, "matplotlib.figure", "Figure"):
            figures.show_figure(value)
        elif _is_a(value, "PIL.Image", "Image") and all(value.size):
            figures.show_image(value)
        elif _is_a(value, "pandas.io.formats.style", "Styler"):
            print(repr(value.data))
        else:
            print(repr(value))


def _is_a(value: Any, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and issubclass(type(value), kind)


def _open_figures() -> list[Any]:
    """Asking pyplot for each would change which one is current."""
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = helpers.Gcf.get_all_fig_managers() if helpers else []
    return [manager.canvas.figure for manager in sorted(managers, key=lambda manager: manager.num)]


def _widen_tables(pandas: Any) -> None:
    if hasattr(pandas, "set_option"):  # a module of the project may have taken the name
        for name, value in _TABLE_OPTIONS.items():
            pandas.set_option(name, value)
