"""Nothing is doubled or lost when a terminal wraps its rows again for a new width."""

import pytest

from tests.support import shell
from tests.support.server import Say
from tests.support.terminal import Terminal
from tests.support.tmux import Tmux, needs_tmux

WORDS = [f"word{number}" for number in range(200)]
DRAFTS = {
    "nothing": "",
    "a row": " ".join(WORDS[:10]),
    "rows": " ".join(WORDS[:30]),
    "lines": " ".join(WORDS[:10]) + "\n\n" + " ".join(WORDS[10:20]) + "\n",
    "wide characters": "请总结这份文件" * 8,
    "the cursor at the start": " ".join(WORDS[:30]) + "\x01",
}


@pytest.fixture
def tmux(server):
    server.default = "Fine."
    with Tmux() as started:
        yield started.wait("0 tokens")


def unspaced(text):
    return "".join(text.split())


@needs_tmux
@pytest.mark.parametrize("draft", DRAFTS.values(), ids=DRAFTS)
def test_the_prompt_stands_once_after_resizes(tmux, draft):
    before = tmux.text.partition("\n>")[0]
    tmux.keys(draft + "A").wait(r"\n>(?s:.*)A")
    tmux.resize(25).keys("B").wait(r"A\s*B")
    tmux.resize(100, 70, 55, 40).keys("C").wait(r"B\s*C")
    after = tmux.keys("\r").wait(r"Fine\.").text.partition("Fine.")[0]
    typed = draft.removesuffix("\x01")
    message = f"{typed}ABC" if typed == draft else f"ABC{typed}"
    assert unspaced(after) == unspaced(f"{before}>{message}")


@needs_tmux
def test_an_open_menu_leaves_nothing_behind(tmux):
    before = tmux.text.partition("\n>")[0]
    tmux.keys("/").wait("/undo").resize(40).keys("\x15hello").wait("> hello")
    assert tmux.keys("\r").wait(r"Fine\.").text.startswith(f"{before}\n> hello\n\nFine.")


@needs_tmux
def test_a_message_at_the_top_of_a_cleared_screen_stands_once(tmux):
    tmux.keys("\x0chello").wait("> hello").keys("\r").wait(r"Fine\.")
    assert tmux.text.count("hello") == 1


@needs_tmux
def test_a_reply_stays_whole(tmux, server):
    server.say(Say(" ".join(WORDS), delay=0.005))
    tmux.keys("go\r").wait("word3 ").keys("half a thought").resize(25).wait(r"\n> half a thought")
    assert unspaced(tmux.text.partition("> go")[2]).startswith("".join(WORDS) + ">halfathought")


@needs_tmux
def test_a_question_stands_once(tmux, server):
    server.say(shell("echo $((6*7))"))
    tmux.keys("go\r").wait("why not").resize(25).keys("y\r").wait(r"Fine\.")
    assert tmux.text.count("why not") == 1


@pytest.mark.parametrize(
    "env", [{"TMUX": ""}, {"TMUX": "inherited"}], ids=["xterm", "an xterm that was started from tmux"]
)
def test_a_terminal_that_cuts_its_rows_loses_no_line(server, env):
    with Terminal(env=env) as chat:
        above = chat.ready().text.partition("\n>")[0].split("\n")
        chat.keys(DRAFTS["rows"]).wait("word29").resize(25).keys("Z").wait("Z")
        assert chat.text.partition("\n> word0")[0].split("\n") == [line[:25].rstrip() for line in above]


@pytest.mark.parametrize("message", [("a" + "请" * 39) * 4 + "请" * 36 + "Z", "a\t" * 30 + "Z"], ids=["wide", "tabs"])
def test_the_end_of_a_message_is_not_cut_off(chat, message):
    assert "Z" in chat.reply_to(f"\x1b[200~{message}\x1b[201~")


@needs_tmux
def test_a_shorter_window_loses_no_word_of_a_reply(tmux, server):
    server.say(Say(" ".join(WORDS), delay=0.005))
    tmux.keys("go\r")
    for number, rows in [(30, 23), (70, 18), (110, 12)]:
        tmux.wait(rf"word{number}\b").set_height(rows)
    reply = tmux.wait(r"word199(?s:.*)tokens").text.partition("> go")[2]
    assert unspaced(reply).startswith("".join(WORDS) + ">")


@pytest.mark.parametrize("count", [22, 23, 24, 40])
def test_a_message_as_tall_as_the_screen_stands_whole_and_once(chat, count):
    message = "\r".join(WORDS[:count])
    assert chat.reply_to(f"\x1b[200~{message}\x1b[201~").startswith(f"> {' '.join(WORDS[:count])} Fine.")
