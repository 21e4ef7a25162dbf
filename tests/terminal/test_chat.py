import re
import shlex
from pathlib import Path

import nbformat
import pytest

from generalagent.settings import config_file, data_folder
from tests.support import COMMAND, KEY, alive, command, eventually, make_agent, pid_in, python, shell, turn
from tests.support.protocols import Refusal
from tests.support.server import Say
from tests.support.terminal import Terminal


@pytest.fixture
def chat(server):
    server.default = "Fine."
    with Terminal() as terminal:
        yield terminal


def last_message(server):
    return server.requests[-1]["messages"][-1]["content"]


def editor(script):
    path = Path("../editor").resolve()
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return {"VISUAL": str(path)}


def test_ask_approve_quit_and_resume(chat, server):
    server.say(python("total = 17 * 23\ntotal"), "It is **391**.")
    chat.say("multiply").answer("y").ready()
    assert chat.text.count("total = 17 * 23") == 1 and "\n391\n✓ python" in chat.text and "It is 391." in chat.text
    assert re.search(r"gpt\S+ · context \d+% · 36 tokens\n>\Z", chat.text)
    assert chat.keys("\x04").status() == 0 and chat.text.endswith("Resume with: generalagent")
    with Terminal() as again:
        assert all(words in again.ready().text for words in ("multiply", "It is", "total (int)", "Directory"))
        again.keys("\x12mult\r").wait("> multiply")


def test_each_approval_answer(server, project):
    server.say(
        *(shell(f"touch {name}") for name in ("no", "why", "edit", "yes", "always", "unasked")), python("1"), "End."
    )
    with Terminal(env=editor('echo "touch edited" > "$1"')) as chat:
        chat.say("go").answer("").answer("n").answer("yes, but not there").answer("e").answer("y").answer("Y").answer(
            "a"
        )
        chat.wait(r"Run python").answer("n").ready()
    assert {path.name for path in project.iterdir()} == {"edited", "yes", "always", "unasked"}
    assert "They said: yes, but not there" in server.last and "The user edited it" in server.last


@pytest.mark.parametrize("paste", ["\x1b[200~one\ry\rthree\x1b[201~", "one\ry\rthree", "one\ny\x1b\rthree"])
def test_several_lines_are_one_message_and_approve_nothing(chat, server, project, paste):
    server.say(shell("touch x"))
    chat.ready().keys(paste).wait("three").keys("\r").wait("say why not")
    assert last_message(server) == "one\ny\nthree" and not (project / "x").exists()


def test_keys_typed_ahead_approve_nothing(chat, server, project):
    server.say(Say("Let me think about it.\n" + shell("touch x"), chunk=2, delay=0.03))
    chat.say("go").wait("Let me").keys("y\ry").answer("").answer("n").ready()
    assert not (project / "x").exists()


def test_piped_input_still_asks_on_the_terminal(server):
    server.say(python("print(6 * 7)"), "The answer.")
    with Terminal(f"echo data | {shlex.join(COMMAND)} go > out", program=["sh", "-c"]) as terminal:
        assert terminal.answer("y").status() == 0 and "\n42\n" in terminal.text
    assert Path("out").read_text() == "The answer.\n" and "go\\n\\ndata" in server.last


def test_control_characters_are_shown_as_text(chat, server):
    server.say("Hi\x1b]0;title\x07.\n" + shell("echo a #\x1b[2K\recho b\u202e"))
    chat.say("go").wait("say why not")
    assert r"echo a #\x1b[2K\recho b\u202e" in chat.text and "\x1b]0;" not in chat.raw and "\u202e" not in chat.raw


@pytest.mark.parametrize("wrap", ["{}", "~~~python\n{}\n~~~"])
def test_a_long_reply_stands_once_in_the_scrollback(chat, server, wrap):
    lines = [f"line number {number} here" for number in range(150)]
    server.say(Say(wrap.format("\n".join(lines)), chunk=7, delay=0.001))
    assert [line for line in chat.say("go").ready().text.split("\n") if "line number" in line] == lines


def test_ctrl_c_during_a_stream_keeps_the_partial_text(chat, server):
    server.say(Say("Once upon a time " + "and then " * 999, delay=0.02))
    chat.say("go").wait("upon a time").keys("\x03").ready()
    assert "Interrupted." in chat.text and len(server.requests) == 1
    chat.say("more").ready()
    assert "Once upon a time" in server.last and "interrupted" in server.last


@pytest.mark.parametrize(
    ("block", "check"),
    [
        (python("import os\nx = 41 + 1\nos.system('echo $$ > pid; exec sleep 99')\nopen('later', 'w')"), python("x")),
        (shell("x=$((41 + 1)); sh -c 'echo $$ > pid; exec sleep 99' | cat; touch later"), shell("echo $x")),
    ],
)
def test_ctrl_c_stops_the_whole_block_and_keeps_variables(chat, server, project, block, check):
    server.say(block, check)
    chat.say("go").answer("a")
    pid = pid_in("pid")
    chat.keys("\x03").ready()
    assert len(server.requests) == 1 and not alive(pid) and not (project / "later").exists()
    assert "\n42\n" in chat.say("check").ready().text and "Interrupted by the user" in server.last


def test_ctrl_c_at_the_question_runs_nothing(chat, server, project):
    server.say(shell("touch x"))
    chat.say("go").wait("say why not").keys("\x03").ready()
    assert len(server.requests) == 1 and not (project / "x").exists()


def test_attachments_shell_commands_completion_and_the_editor(server, project):
    server.default = "Fine."
    (project / "my notes.txt").write_text("```read\nplums\n```")
    with Terminal(env=editor('echo "from the editor" > "$1"')) as chat:
        chat.say("!fruit=pear; echo $fruit$fruit").ready()
        assert server.requests == [] and "\npearpear\n" in chat.text
        chat.keys("see @my\t").wait(r"notes\.txt").keys("\r").wait("Fine").ready()
        assert "pearpear" in server.last and "plums" in server.last and "Indexed" not in chat.text
        chat.keys("\x18\x05").wait("> from the editor").keys("\x03").ready()
        assert "There is no command /undoo. Did you mean /undo?" in chat.say("/undoo").ready().text
        chat.say(f"my key is {KEY}").ready()
    history = data_folder() / "history"
    assert KEY not in history.read_text() and history.stat().st_mode & 0o777 == 0o600


def test_commands(chat, server, project):
    def shows(command, *words):
        before = len(chat.ready().text.rpartition("\n")[0].rpartition("\n")[0])
        shown = chat.say(command).ready().text[before:]
        assert all(word in " ".join(shown.split()) for word in words), shown

    server.say(python("x = [1]; open('a', 'w').write('new\\n')"), "Made.")
    chat.say("first").answer("y")
    shows("/help", "/rewind", "/export", "Ctrl-R")
    shows("/vars", "x ", "list")
    shows("/diff", "+new")
    shows("/undo", "Undone: first", "Removed")
    shows("/redo", "Put back: a")
    shows("/read a", "Indexed 1 document")
    shows("/plan", "no plan")
    shows("/model other", "The model is other")
    shows("second", "Fine.")
    assert server.requests[-1]["model"] == "other"
    shows("/tokens", "of 128,000", "33 in")
    shows("/export out.ipynb", "Saved")
    shows("/export out.ipynb", "exists already")
    shows("/export", "conversation.md")
    nbformat.validate(notebook := nbformat.read("out.ipynb", 4))
    assert [cell.outputs[0].text for cell in notebook.cells if cell.cell_type == "code"] == ["4\n"]
    shows("/compact", "Summarised 6")
    shows("/fork ../copy", "Forked")
    shows("/new", "Ask for anything")
    chat.say("/resume").wait(r"1  \d{4}-.*first").keys("1\r").wait("Resumed project-")
    chat.say("/rewind").wait("3  first").keys("3\r").wait(r"Undone: first(?s:.*)\n> first\Z").keys("\x03")
    assert not (project / "a").exists() and chat.say("/exit").status() == 0


def test_the_resume_picker(server, tmp_path):
    server.default = "Fine."
    command("about plums"), command("about pears")
    with Terminal("-r") as chat:
        assert "You:   about plums" in chat.wait("2  .*about plums").keys("2\r").ready().text


def test_a_model_error_leaves_the_chat_running(chat, server):
    server.say(Refusal(401, "bad key"))
    assert "OPENAI_API_KEY" in chat.say("one").ready().text and "Fine." in chat.say("two").ready().text


@pytest.mark.parametrize(("env", "banned"), [({"NO_COLOR": "1"}, r"\x1b\[(\d+;)*(3|9)\d"), ({"TERM": "dumb"}, r"\x1b")])
def test_no_colour_and_dumb_terminals(server, env, banned):
    server.say(
        Say("# Title\nSome `code` and a good many more words.\n" + python("print(6 * 7)"), reasoning="Hm."), "End."
    )
    with Terminal("-y", env=env, columns=20) as chat:
        chat.wait(">").keys("go\r").wait("End.")
    assert not re.search(banned, chat.raw) and "Some code and a good\nmany more words." in chat.text


def test_the_first_run_checks_and_saves(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_BASE"), monkeypatch.delenv("OPENAI_API_KEY")
    server.say(Refusal(401, "bad key"), "OK", "Hello.")
    with Terminal() as chat:
        for key in ("wrong", KEY):
            chat.wait(r"URL:\Z").keys(f"{server.url}\r").wait(r"needs none:\Z").keys(f"{key}\r")
            assert not config_file().exists()
            chat.wait(r"name:\Z").keys("small\r").wait(r"did not work" if key == "wrong" else "It works")
        assert "Hello." in chat.say("hi").ready().text and KEY not in chat.raw
    assert config_file().stat().st_mode & 0o777 == 0o600 and server.requests[-1]["model"] == "small"
    shown = command("config", "--context-tokens", 9).stdout
    assert (
        re.search(rf"OPENAI_API_KEY +\*+\S*  \({config_file()}\)", shown) and "9  (flag)" in shown and KEY not in shown
    )


def test_a_local_env_file_counts_once_accepted_and_until_it_changes(server, project):
    server.default = "Fine."
    (project / ".env").write_text("OPENAI_API_MODEL=theirs\n")
    for answer, model in (("", "gpt"), ("y", "theirs")):
        with Terminal("hi") as terminal:
            terminal.wait(r"OPENAI_API_MODEL='theirs'(?s:.*)\[y/N\]").keys(f"{answer}\r").status()
        assert server.requests[-1]["model"].startswith(model)
    assert command("hi").stderr == "Fine.\n" and server.requests[-1]["model"] == "theirs"
    (project / ".env").write_text("OPENAI_API_MODEL=changed\n")
    assert "--env-file" in command("hi").stderr


def test_a_strangers_workspace_is_asked_about(server, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path / "stranger"))
        turn(agent := make_agent("general_agent_data"), python("theirs = 1"), "ok")
        agent.close()
    with Terminal("-y", columns=300) as chat:
        assert "theirs (int)" not in chat.wait("Trust it").keys("\r").ready().text
    eventually(lambda: not chat.child.isalive())
    with Terminal(columns=300) as chat:
        assert "theirs (int)" in chat.wait("Trust it").keys("y\r").ready().text


def test_a_paste_neither_approves_nor_runs(chat, server, project):
    server.say(shell("touch x"))
    chat.say("go").wait("say why not").keys("y\ris the wrong\rvariable").ready()
    assert last_message(server).endswith("They said: y\nis the wrong\nvariable")
    chat.keys("\x1b[200~!why does this fail?\rtouch x\x1b[201~").wait(r"touch x\Z").keys("\r").answer("n").ready()
    assert not (project / "x").exists()
