"""A result is what a terminal would show at the end."""

import random

import pyte
import pytest

from generalagent.common.masking import MASK, Secrets
from generalagent.events import Output
from generalagent.runtime.capture import Capture
from generalagent.runtime.screen import Screen
from tests.support import KEY, act, python, shell

CASES = {
    "redraw": ("10%\r20%\r100%\n", "100%\n"),
    "shorter redraw": ("waiting\rok", "okiting"),
    "erased line": ("waiting\r\x1b[Kok", "ok"),
    "CRLF": ("a\r\nb\r\r\nc\r", "a\nb\nc"),
    "backspace": ("-\b\\\b|\bdone", "done"),
    "colours": ("\x1b[1;31mred\x1b(B\x1b[m\x1b[?25h", "red"),
    "link": ("\x1b]8;;file:///a\x1b\\a\x1b]8;;\x07", "a"),
    "layers": ("a: 0\nb: 0\n\x1b[2A\x1b[2Ka: done\r\x1b[2Bend", "a: done\nb: 0\nend"),
    "clearing loses nothing": ("before\x1b[H\x1b[2Jafter", "before\nafter"),
    "a code that is cut off": ("text\x1b[3", "text"),
    "a huge move": ("a\x1b[999999999A\x1b[999999999B\x1b[999999999Db", "b"),
}
PIECES = ["ab", "cdefg", "\n", "\r", "\r\n", "\b", "\x1b[K", "\x1b[2K", "\x1b[1K", "\x1b[A", "\x1b[2A", "\x1b[31m"]
PIECES += ["\x1b[3C", "\x1b[2D", "\x1b[4G", "\x1b[F", "\x1b[J"]


def rendered(pieces):
    screen = Screen()
    return "".join(map(screen.feed, pieces)) + screen.finish()


def trimmed(lines):
    return "\n".join(line.rstrip() for line in lines).rstrip()


@pytest.fixture
def capture(tmp_path):
    return Capture(Secrets([KEY]), lambda text: None, lambda: tmp_path / "output")


@pytest.mark.parametrize("split", [list, lambda text: [text]], ids=["by character", "whole"])
@pytest.mark.parametrize(("text", "shown"), CASES.values(), ids=CASES)
def test_what_is_shown(text, shown, split):
    assert rendered(split(text)) == shown


def test_it_agrees_with_a_terminal_however_the_text_is_cut():
    for seed in range(200):
        chance = random.Random(seed)
        text = "".join(chance.choices(PIECES, k=30))
        terminal = pyte.Screen(160, 32)
        pyte.Stream(terminal).feed(text.replace("\n", "\r\n"))
        size = chance.randint(1, 40)
        ours = rendered(text[start : start + size] for start in range(0, len(text), size))
        assert trimmed(ours.split("\n")) == trimmed(terminal.display), repr(text)


@pytest.mark.parametrize("piece", ["line\n" * 3000, "x" * 15_000, "x" * 250_000 + "\ny\n"], ids=len)
def test_a_flood_is_passed_on_whole_and_little_is_held(piece):
    screen = Screen()
    passed = "".join(screen.feed(piece) for _ in range(40))
    held = screen.finish()
    assert passed + held == piece * 40
    assert len(held) < 250_000


@pytest.mark.parametrize(
    "text", [KEY[:9] + "\x1b[31m" + KEY[9:], "#" + KEY[1:] + "\r" + KEY[0], KEY[:9] + "x\b" + KEY[9:]], ids=range(3)
)
def test_a_key_that_rendering_joins_is_masked(capture, text):
    capture.write(text)
    assert capture.close() == MASK


def test_a_returned_line_goes_under_what_was_redrawn(capture):
    capture.write("a\nb\n\x1b[2A")
    capture.write_line("failed")
    assert capture.close() == "a\nb\nfailed"


def test_one_real_line_among_a_thousand_redraws(agent):
    code = (
        "for i in range(1000):\n    print(f'\\rdone {i:20}' + '\\nskipped' * (i == 500) + '\\n' * (i == 500), end='')"
    )
    assert act(agent, python(code)).split() == ["done", "500", "skipped", "done", "999"]


def test_live_output_keeps_the_redraws(agent):
    events = []
    act(agent, shell(r"printf '1\r2'"), events=events)
    assert "".join(event.text for event in events if isinstance(event, Output)) == "1\r2"


@pytest.mark.parametrize("block", ["```file read log.txt\n```", "```file search\nfirst\n```"], ids=["read", "search"])
def test_a_files_own_redraws_hide_none_of_it(agent, project, block):
    (project / "log.txt").write_bytes(b"first\rsecond\x1b[2K\n")
    assert r"first\rsecond\x1b[2K" in act(agent, block)


def test_a_key_that_rendering_joins_is_masked_in_the_midst_of_a_flood(tmp_path):
    capture = Capture(Secrets(["first-half-second-half"]), lambda text: None, lambda: tmp_path / "saved")
    for text in ("plain\n" * 50_000, "first-half-\x1b[0msecond-half\n", "plain\n" * 100_000):
        capture.write(text)
    capture.close()
    assert (tmp_path / "saved").read_text().count(MASK) == 1
