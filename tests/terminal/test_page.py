"""Which styles reach a terminal."""

import io

import pytest

from generalagent.terminal.page import Page


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("variables", "style", "expected"),
    [
        ({}, "dim", "\x1b[2mHi\x1b[0m\n"),
        ({}, "red", "\x1b[31mHi\x1b[0m\n"),
        ({"NO_COLOR": "1"}, "bold red", "\x1b[1mHi\x1b[0m\n"),
        ({"TERM": "dumb"}, "dim", "Hi\n"),
        ({"TTY_COMPATIBLE": "0"}, "dim", "Hi\n"),
    ],
)
def test_styles_follow_the_environment(monkeypatch, variables, style, expected):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in ({"TERM": "xterm"} | variables).items():
        monkeypatch.setenv(name, value)
    stream = FakeTerminal()
    Page(stream).line("Hi", style)
    assert stream.getvalue() == expected
