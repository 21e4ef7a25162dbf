"""Commands that have the user's terminal."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import alive, eventually, pid_in, shell, stored_bytes
from tests.support.confined import needs_sandbox
from tests.support.server import Say
from tests.support.terminal import Terminal

ASKS = "printf 'Pass%s: ' word; read -rs word </dev/tty; echo; echo length ${#word}"
HANDED_OVER = f"```shell run terminal\n{ASKS}\n```"


@pytest.fixture(params=["--no-sandbox", pytest.param("--sandbox", marks=needs_sandbox)])
def anywhere(request, server):
    server.default = "Fine."
    with Terminal(request.param) as terminal:
        yield terminal


def told(chat, server):
    """All that the model gets with the next message."""
    chat.reply_to("well?")
    return json.dumps(server.requests[-1]["messages"][1:])


def test_a_command_has_a_controlling_terminal(anywhere):
    assert "length 7" in anywhere.say(f"!{ASKS}").wait("Password:").keys("hunter2\r").ready().text


def test_it_runs_in_the_agents_shell(anywhere, server):
    anywhere.reply_to("!mkdir sub; cd sub; export A=1; f() { echo $A-${PWD##*/}-$TERM; }")
    server.say("```shell run terminal\nf\n```")
    assert "1-sub-xterm-256color" in anywhere.say("go").answer("y").ready().text


def test_what_it_does_to_the_shell_is_saved(chat):
    chat.reply_to("!alias hi='echo $A$A'; A=ho")
    chat.keys("\x04").status()
    with Terminal() as again:
        assert "hoho" in again.reply_to("!hi")


def test_plain_output_is_shown_once_and_reaches_the_model(anywhere, server):
    lines = anywhere.say("!seq 140 160").ready().text.split("\n")
    assert [line for line in lines if line.isdigit()] == [str(number) for number in range(140, 161)]
    assert r"159\n160" in told(anywhere, server)


def test_a_last_line_with_no_end_is_kept(chat):
    assert "\nabab\n" in chat.say("!printf ab%s ab").ready().text


def test_an_end_that_could_begin_a_secret_is_shown_once(chat):
    assert chat.reply_to("!printf 'and s%s-' k").count("sk-") == 1


def test_a_failure_is_shown(chat):
    assert chat.reply_to("!(exit 3)").count("Exit status 3") == 1


def test_the_size_follows_the_window(anywhere):
    anywhere.say("!stty size; read; stty size").wait("24 80").resize(60).keys("\r")
    assert anywhere.wait("24 60").ready().text.count("24 80") == 1


def test_a_program_hears_of_a_resize(chat):
    chat.say("""!sh -c 'trap "stty size; exit" WINCH; echo $((6*7)); while sleep .02; do :; done'""").wait("\n42")
    assert "20 100" in chat.resize(100, 20).ready().text


@pytest.mark.parametrize(
    ("command", "keys"),
    [
        ("read -rs word", "hunter2\r"),
        ("read -r word; echo got $word", "hunter2\r"),
        ("read -r word; export word; echo got $word", "hunx\x7fter2\r"),
        ("read -re word; echo got $word", "hunter2\r"),
        ("cat", "hunter2\r\x04"),
        ("sleep 0.3", "hunter2\r"),
    ],
    ids=["unseen", "printed again", "corrected", "line editor", "copied", "never read"],
)
def test_what_is_typed_is_neither_sent_nor_stored(chat, server, tmp_path, command, keys):
    chat.say(f"!echo $((6*7)); {command}").wait("\n42").keys(keys).wait(r"\n>.*\n.*tokens").keys("\x15")
    assert "hunter2" not in told(chat, server)
    assert b"hunter2" not in stored_bytes(tmp_path)


def test_keys_that_come_before_the_command_has_begun_are_for_it(chat):
    assert "length 7" in chat.say(f"!{ASKS}").keys("hunter2\r").ready().text


def test_a_line_that_was_not_read_waits_at_the_prompt(chat):
    chat.say("!echo $((6*7)); sleep 0.3").wait("\n42").keys("next thing").wait(r"\n> next thing\n.*tokens")


def test_output_after_a_password_reaches_the_model(chat, server):
    chat.say(f"!{ASKS}").wait("Password:").keys("hunter2\r")
    assert "length 7" in told(chat, server)


@pytest.mark.skipif(not shutil.which("vi"), reason="no vi")
def test_an_editor_works_and_is_not_recorded(anywhere, server, project):
    anywhere.say("!TERM=vt100 vi note").wait("\n~\n~").keys("iripe plums\x1b:wq\r").wait("✓ shell").keys("\x0c").ready()
    assert (project / "note").read_text() == "ripe plums\n"
    assert "plums" not in told(anywhere, server)


def test_git_log_waits_for_no_pager_and_reaches_the_model_whole(chat, server):
    commit = "git -c user.name=a -c user.email=a@b.c commit -q --allow-empty -m step$n"
    subprocess.run(f"git init -q; for n in $(seq 12); do {commit}; done", shell=True, check=True)
    chat.reply_to("!git log")
    assert re.search(r"step1\b", told(chat, server))


@pytest.mark.parametrize("waits", ["sh -c 'echo $((6*7)); exec sleep 100'", "echo $((6*7)); read"])
def test_ctrl_c_ends_the_command_and_spares_the_shell_and_its_jobs(anywhere, project, waits):
    anywhere.reply_to("!sleep 200 &")
    assert "status 130" in anywhere.say(f"!{waits}; touch later").wait("\n42").keys("\x03").ready().text
    assert not (project / "later").exists()
    assert "Running sleep 200" in anywhere.reply_to("!jobs")


def test_ctrl_z_suspends_it_until_fg(anywhere):
    anywhere.say("!sh -c 'echo $((6*7)); read a; echo $a$a'").wait("\n42").keys("\x1a").wait("is suspended")
    assert "hoho" in anywhere.say("!fg").keys("ho\r").ready().text


def test_there_is_no_time_limit(server):
    with Terminal(env={"GENERALAGENT_TIMEOUT": "0.2"}) as chat:
        assert "42" in chat.reply_to("!sleep 0.6; echo $((6*7))")


@pytest.mark.parametrize("earlier", ["!true", "!sleep 100 &"])
@pytest.mark.parametrize("reads", ["head -1 /dev/tty", "read </dev/tty"])
def test_a_later_block_cannot_wait_at_the_terminal(server, earlier, reads):
    server.say(shell(f"echo $TERM; {reads}"), "Fine.")
    with Terminal("-y") as chat:
        chat.reply_to(earlier)
        chat.reply_to("go")
    assert "dumb" in server.last
    assert "no terminal and no input" in server.last


def test_a_job_outlives_a_bash_that_had_the_terminal(server):
    server.say(shell("sleep 100 & echo $! > job"), "Fine.")
    with Terminal("-y") as chat:
        chat.reply_to("go")
        chat.reply_to("!exit")
        assert "42" in chat.reply_to("!echo $((6*7))")
        assert alive(pid_in("job"))


def test_closing_the_window_ends_the_command(chat):
    chat.say("!sh -c 'echo $$ > pid; exec sleep 100'")
    pid = pid_in("pid")
    chat.child.close(force=True)
    eventually(lambda: not alive(pid))


def test_the_model_must_ask_to_hand_over_even_with_auto_run(server):
    server.say(HANDED_OVER, "Fine.")
    with Terminal("-y") as chat:
        assert "[a]lways" not in chat.say("go").answer("y").wait("Password:").keys("hunter2\r").ready().text
    assert "length 7" in server.last
    assert "hunter2" not in json.dumps(server.requests)


@pytest.mark.parametrize("earlier", ["", shell("true") + "\n"], ids=["alone", "second of two"])
def test_a_password_typed_between_the_yes_and_the_command_is_for_the_command(server, tmp_path, earlier):
    (tmp_path / "slow").write_text("touch starting; until test -e go-on; do sleep 0.02; done")
    server.say(earlier + HANDED_OVER, "Fine.")
    with Terminal(env={"BASH_ENV": str(tmp_path / "slow")}) as chat:
        chat.say("go").answer("y")
        eventually(Path("starting").exists)
        chat.keys("hunter2\r")
        Path("go-on").touch()
        chat.wait("length 7").ready()
    assert "hunter2" not in json.dumps(server.requests)


def test_the_line_is_live_again_after_a_hand_over_was_declined(server):
    server.say(HANDED_OVER, Say("Then not.\n", finish="stall"))
    with Terminal() as chat:
        chat.say("go").answer("not now").wait("Then not").keys("more\r").wait("queued: more")


@needs_sandbox
def test_a_way_out_of_the_sandbox_can_have_the_terminal(server):
    server.say(f"```shell run outside terminal\n{ASKS} ${{GENERALAGENT_SANDBOXED-outside}}\n```", "Fine.")
    with Terminal("--sandbox") as chat:
        chat.say("go").answer("y").wait("Password:").keys("hunter2\r").ready()
    assert "length 7 outside" in server.last


@needs_sandbox
def test_a_question_can_come_up_while_a_command_has_the_terminal(server):
    reaches = "python -c \"import urllib.request as r; r.urlopen('http://shop.invalid')\" 2>/dev/null"
    with Terminal("--sandbox") as chat:
        chat.say(f"!{reaches}; {ASKS}").answer("n").wait("Password:").keys("hunter2\r")
        assert "length 7" in chat.ready().text


def test_a_password_stays_out_of_all_that_is_saved_of_the_shell(chat, tmp_path):
    chat.say(f'!{ASKS}; set -- "$word"; alias hi="$word"').wait("Password:").keys("hunter2 $x\r")
    chat.reply_to('!copy="x$word"')
    assert b"hunter2" not in stored_bytes(tmp_path)


def test_a_password_that_a_later_block_prints_is_masked(chat, server, tmp_path):
    chat.say(f"!{ASKS}").wait("Password:").keys("hunter2\r")
    server.say(shell("echo is $word"))
    chat.say("go").answer("y").ready()
    assert "is [masked-secret" in server.last
    assert b"hunter2" not in stored_bytes(tmp_path)


def numbers(text):
    return [int(line) for line in text.split("\n") if line.isdigit()]


@pytest.mark.parametrize("count", [14, 24])
def test_a_short_output_is_not_folded(chat, count):
    assert numbers(chat.say(f"!seq {count}").ready().text) == [*range(1, count + 1)]


@pytest.mark.parametrize("count", [25, 3000, 400_000])
def test_a_long_output_is_folded(chat, count):
    text = chat.say(f"!seq {count}").ready().text
    assert numbers(text) == [*range(1, 15), *range(count - 9, count + 1)]
    assert f"\n14\n… {count - 24:,} more line" in text


def test_a_folded_command_has_a_live_tail_and_keeps_its_whole_output(server):
    with Terminal(env={"PAGER": "grep -c ."}) as chat:
        chat.say("!seq 300; sleep 100").wait("\n14\n295\n").resize(60).keys("\x03")
        assert numbers(chat.ready().text) == [*range(1, 15), *range(292, 301)]
        assert re.search(r"\b30[12]\b", chat.reply_to("/output"))


@pytest.mark.parametrize("asks", ["read -p 'Go on? '", "read -s"])
def test_all_that_leads_to_a_question_is_shown_before_the_answer(chat, asks):
    assert numbers(chat.say(f"!seq 100; {asks}").wait("\n50\n").keys("\r").ready().text) == [*range(1, 101)]


def test_a_key_unfolds_the_output(chat):
    assert numbers(chat.say("!seq 100; read").wait("\n14\n95\n").keys("\r").ready().text) == [*range(1, 101)]


def test_a_diff_is_not_folded(chat):
    assert "\n+50\n" in chat.say("!seq 100 | diff -u /dev/null -").ready().text
