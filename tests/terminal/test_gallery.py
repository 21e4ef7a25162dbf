"""Pictures on the screen."""

import base64
import io
import os
import random
import re
from pathlib import Path

import PIL.Image
import pytest

from generalagent.terminal.graphics import protocol_of
from tests.support import python
from tests.support.pictures_made import PNG
from tests.support.scenario import scenario
from tests.support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("terminal-gallery")
READ = "```file read shot.png\n```"
PLAIN = dict.fromkeys(["TMUX", "STY", "ZELLIJ", "NVIM", "TERM_PROGRAM", "LC_TERMINAL", "KITTY_WINDOW_ID"], "")
KITTY_CODE = re.compile(r"\x1b_G([^;]*);([^\x1b]*)\x1b\\")


def noise():
    file = io.BytesIO()
    PIL.Image.frombytes("RGB", (1500, 500), random.Random(1).randbytes(1500 * 500 * 3)).save(file, "PNG")
    return file.getvalue()


def path_on(chat):
    return Path(os.path.expanduser(re.search(r"Picture: ([^\x1b\r]+)", chat.raw)[1]))


def kitty_pictures(raw):
    pictures = []
    for keys, chunk in KITTY_CODE.findall(raw):
        if "a=T" in keys:
            pictures.append(b"")
        pictures[-1] += base64.b64decode(chunk)
    return [PIL.Image.open(io.BytesIO(data)) for data in pictures]


class Kitty(Terminal):
    """pyte does not know kitty's codes, and would print them."""

    def __init__(self, *arguments):
        super().__init__(*arguments, env=PLAIN | {"TERM": "xterm-kitty"})
        self._pending = ""
        self._feed = self._stream.feed
        self._stream.feed = self._feed_text

    def _feed_text(self, data):
        text = KITTY_CODE.sub("", self._pending + data)
        unfinished = re.search(r"\x1b(_.*)?\Z", text, re.DOTALL)
        self._pending = unfinished[0] if unfinished else ""
        self._feed(text.removesuffix(self._pending))


@scenario
def kitty(seen, server, project):
    (project / "shot.png").write_bytes(noise())
    server.say("Seen.", READ, python("print('no picture')"), "Read.", python("import time; time.sleep(1)"))
    with Kitty("-y") as chat:
        chat.reply_to("see @shot.png")
        chat.resize(50).reply_to("read it")
        chat.say("wait").wait("Running").keys("and @shot.png\r").wait("Fine").ready()
        seen.raw = chat.raw
        seen.screen = chat.text
    seen.pictures = kitty_pictures(seen.raw)


def test_an_attached_a_read_and_a_queued_picture_are_each_drawn_once(kitty):
    assert len(kitty.pictures) == 3


def test_a_picture_fits_the_window_before_and_after_a_resize(kitty):
    assert [picture.size for picture in kitty.pictures[:2]] == [(79 * 8, 211), (49 * 8, 131)]


def test_kittys_chunks_keep_to_its_limit(kitty):
    assert max(len(chunk) for _, chunk in KITTY_CODE.findall(kitty.raw)) == 4096


@pytest.mark.parametrize("line", ["Seen.", "Picture: ", "Read."])
def test_the_lines_around_it_stand_once(kitty, line):
    assert kitty.screen.count(line) == 1


def test_no_footer_is_left_above_it(kitty):
    assert "Running" not in kitty.screen


def test_iterm2_gets_one_code_within_its_limit(server, project):
    (project / "shot.png").write_bytes(noise())
    server.say("Seen.")
    with Terminal("see @shot.png", env=PLAIN | {"LC_TERMINAL": "iTerm2"}) as terminal:
        terminal.status()
    [encoded] = re.findall(r"\x1b]1337;File=inline=1;size=\d+;width=79;height=14:([^\a]{,1000000})\a", terminal.raw)
    assert PIL.Image.open(io.BytesIO(base64.b64decode(encoded))).size == (1264, 421)


@pytest.mark.parametrize("env", [{}, {"TERM": "dumb", "TERM_PROGRAM": "iTerm.app"}])
def test_elsewhere_there_is_only_a_path_to_the_picture(server, project, env):
    (project / "shot.png").write_bytes(PNG)
    server.say(READ, "Read.")
    with Terminal("read it", env=PLAIN | env) as terminal:
        terminal.status()
    assert "1337;File" not in terminal.raw
    assert path_on(terminal).read_bytes() == PNG


def test_with_no_save_the_copy_lasts_until_exit(server, project):
    (project / "shot.png").write_bytes(PNG)
    server.say(READ, "Read.")
    with Terminal("--no-save", env=PLAIN) as chat:
        chat.reply_to("read it")
        assert path_on(chat).read_bytes() == PNG
        chat.say("/exit").status()
    assert not path_on(chat).exists()


def test_a_figure_that_names_its_file_gets_no_second_path(server):
    server.say(python("import PIL.Image\nPIL.Image.new('RGB', (8, 8))"), "Drawn.")
    with Kitty("-y", "draw") as terminal:
        terminal.status()
    assert len(kitty_pictures(terminal.raw)) == 1
    assert "Picture: " not in terminal.text


@pytest.mark.parametrize(
    ("environment", "protocol"),
    [
        ({"TERM": "xterm-kitty", "SSH_TTY": "/dev/pts/1"}, "kitty"),
        ({"TERM": "xterm-ghostty"}, "kitty"),
        ({"TERM_PROGRAM": "WezTerm"}, "iterm2"),
        ({"TERM_PROGRAM": "vscode", "KITTY_WINDOW_ID": "1"}, None),
        ({"TERM": "xterm-kitty", "TMUX": "/tmp/tmux"}, None),
        ({"TERM": "screen-256color", "LC_TERMINAL": "iTerm2"}, None),
        ({"TERM": "xterm-kitty", "NO_COLOR": "1"}, None),
    ],
)
def test_the_protocol_follows_from_the_environment(environment, protocol):
    assert protocol_of(environment) == protocol
