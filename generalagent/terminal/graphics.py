"""Draws a picture among the lines of a terminal that speaks kitty's or iTerm2's protocol."""

import base64
import io
import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from generalagent.terminal.page import Page

if TYPE_CHECKING:
    from PIL.Image import Image as Pixels

Protocol = Literal["kitty", "iterm2"]

# Programs that stand between us and the terminal, inherit its variables, and drop pictures or lose their place.
_IN_BETWEEN = ("TMUX", "STY", "ZELLIJ", "NVIM", "VIM_TERMINAL", "INSIDE_EMACS")
_PROGRAMS: dict[str, Protocol] = {"iTerm.app": "iterm2", "WezTerm": "iterm2", "ghostty": "kitty", "kitty": "kitty"}
_KITTY_CHUNK = 4096  # characters
_LARGEST_FOR_ITERM2 = 700_000  # bytes, which keeps the code under its limit of 1 MiB
_LONGEST_SIDE = 1600  # pixels


def protocol_of(environment: Mapping[str, str]) -> Protocol | None:
    """The terminal is not asked, as its answer would mix with the user's typing. TERM and LC_… pass through ssh."""
    term = environment.get("TERM", "")
    is_indirect = term.startswith(("screen", "tmux")) or any(environment.get(name) for name in _IN_BETWEEN)
    if is_indirect or environment.get("NO_COLOR"):
        return None
    if term in ("xterm-kitty", "xterm-ghostty"):
        return "kitty"
    if environment.get("TERM_PROGRAM"):
        return _PROGRAMS.get(environment["TERM_PROGRAM"])
    if environment.get("KITTY_WINDOW_ID"):
        return "kitty"
    return "iterm2" if environment.get("LC_TERMINAL") == "iTerm2" else None


def draw(data: bytes, page: Page) -> None:
    """Show a picture on rows of its own, if the terminal can. It is never enlarged, and leaves room for some text."""
    protocol = protocol_of(os.environ) if page.is_live else None
    if protocol is None:
        return
    cell_width, cell_height = page.cell_size
    widest = min((page.width - 1) * cell_width, _LONGEST_SIDE)
    tallest = min(max(page.height * 2 // 3, 1) * cell_height, _LONGEST_SIDE)
    if protocol == "kitty":
        code = _for_kitty(_opaque(data, widest, tallest))
    else:  # it may count in points, of which each is two pixels wide
        pixels = _opaque(data, min(2 * widest, _LONGEST_SIDE), min(2 * tallest, _LONGEST_SIDE))
        scale = min(widest / pixels.width, tallest / pixels.height, 1)
        columns = math.ceil(round(pixels.width * scale) / cell_width)
        rows = math.ceil(round(pixels.height * scale) / cell_height)
        code = _for_iterm2(pixels, max(columns, 1), max(rows, 1))
    page.end_line()
    page.write(code + "\n")
    page.flush()


def _opaque(data: bytes, widest: int, tallest: int) -> "Pixels":
    """On white, since black lines on nothing cannot be seen in a dark terminal."""
    import PIL.Image

    with PIL.Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as opened:
        pixels = opened.convert("RGBA")
    pixels.thumbnail((widest, tallest))
    opaque = PIL.Image.new("RGB", pixels.size, "white")
    opaque.paste(pixels, mask=pixels)
    return opaque


def _for_kitty(pixels: "Pixels") -> str:
    """a=T shows it, f=100 means PNG, q=2 forbids an answer, and m=1 says that more follows."""
    encoded = base64.b64encode(_saved(pixels, "PNG")).decode()
    codes = []
    for start in range(0, len(encoded), _KITTY_CHUNK):
        end = start + _KITTY_CHUNK
        keys = "q=2" if start else "a=T,f=100,q=2"
        codes.append(f"\x1b_G{keys},m={int(end < len(encoded))};{encoded[start:end]}\x1b\\")
    return "".join(codes)


def _for_iterm2(pixels: "Pixels", columns: int, rows: int) -> str:
    data = _saved(pixels, "PNG")
    while len(data) > _LARGEST_FOR_ITERM2:
        data = _saved(pixels, "JPEG")
        pixels = pixels.reduce(2)
    encoded = base64.b64encode(data).decode()
    return f"\x1b]1337;File=inline=1;size={len(data)};width={columns};height={rows}:{encoded}\a"


def _saved(pixels: "Pixels", kind: str) -> bytes:
    file = io.BytesIO()
    pixels.save(file, kind)
    return file.getvalue()
