"""SIGTERM and SIGHUP: the save finishes, and then the process dies of the signal."""

import shutil
import signal

import pytest

from tests.support import act, alive, command, eventually, make_agent, pid_in, python, shell, start
from tests.support.saving import Counter, Gate, run_program
from tests.support.terminal import Terminal

either_signal = pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


def signalled_during_a_save(server, gate, *numbers):
    server.say(gate.block("x = 2"), "Done.")
    running = start("-y", "--workspace", "w", "go")
    gate.wait()
    for number in numbers:
        running.send_signal(number)
        eventually(lambda: len(server.requests) == 2)  # it is still going, and the save has turned out slow
    gate.open()
    running.communicate()
    return running


@either_signal
def test_a_one_shot_finishes_its_save(server, gate, number):
    signalled_during_a_save(server, gate, number)
    assert act(make_agent("w"), python("x")) == "2"


@either_signal
def test_a_one_shot_then_dies_of_the_signal(server, gate, number):
    assert signalled_during_a_save(server, gate, number).returncode == -number


def test_more_signals_do_not_stop_the_save(server, gate):
    signalled_during_a_save(server, gate, signal.SIGHUP, signal.SIGTERM, signal.SIGHUP)
    assert act(make_agent("w"), python("x")) == "2"


def test_no_further_action_runs(server, gate, project):
    server.say(gate.block("x = 2"), shell("touch later"), "Done.")
    running = start("-y", "--workspace", "w", "go")
    eventually(lambda: len(server.requests) == 2)
    running.terminate()
    gate.open()
    running.communicate()
    assert not (project / "later").exists()


@either_signal
def test_a_block_that_is_running_is_interrupted_and_its_state_saved(server, number):
    server.say(python("import os, time; x = 2; print(os.getpid(), file=open('pid', 'w'), flush=True); time.sleep(60)"))
    running = start("-y", "--workspace", "w", "go")
    pid_in("pid")
    running.send_signal(number)
    running.communicate()
    assert act(make_agent("w"), python("x")) == "2"


def test_a_sync_tool_does_not_hold_up_the_end(server, project):
    (project / "tools.py").write_text(
        "import os, time\ndef nap():\n    print(os.getpid(), file=open('pid', 'w'), flush=True)\n    time.sleep(600)\n"
    )
    server.say(python("nap()"))
    running = start("-y", "--tools", "tools.py", "--timeout", "600", "go")
    pid_in("pid")
    running.terminate()
    running.communicate()
    assert running.returncode == -signal.SIGTERM


def test_under_nohup_a_hangup_is_ignored(server, gate):
    server.say(gate.block("x = 2"), "Done.")
    running = start("-y", "go", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    gate.wait()
    running.send_signal(signal.SIGHUP)
    gate.open()
    assert running.communicate()[0] == "Done.\n"


def close_window(terminal):
    terminal.child.ptyproc.fileobj.close()


def terminate(terminal):
    terminal.child.kill(signal.SIGTERM)


either_ending = pytest.mark.parametrize("end", [close_window, terminate])


@either_ending
def test_a_chat_finishes_its_save(server, gate, end):
    server.say(gate.block("x = 2"), "Done.")
    with Terminal("-y", "--workspace", "w") as terminal:
        terminal.say("go").wait("Saving state")
        end(terminal)
        gate.open()
        eventually(lambda: not alive(terminal.child.pid))
    assert act(make_agent("w"), python("x")) == "2"


@either_ending
def test_a_chat_at_its_prompt_writes_a_deleted_workspace_again(server, end):
    server.say("Noted.")
    with Terminal("--workspace", "w") as terminal:
        terminal.say("plum").wait("Noted").ready()
        shutil.rmtree("w")
        end(terminal)
        eventually(lambda: not alive(terminal.child.pid))
    assert "plum" in command("log", "--workspace", "w").stdout


@either_ending
def test_a_chat_that_is_asking_runs_nothing_and_ends(server, project, end):
    server.say(shell("touch x"), "Very well.")
    with Terminal() as terminal:
        terminal.say("go").wait("say why not")
        end(terminal)
        eventually(lambda: not alive(terminal.child.pid))
    assert not (project / "x").exists()


LIBRARY = """
    async def signalled(counter):
        os.kill(os.getpid(), {number})
        await asyncio.sleep(0.05)
    {setup}
    act(make_agent("w", output_interpreters=[Counter(signalled)]), COUNT)
    print("went on")
"""


@either_signal
def test_a_program_with_no_handler_finishes_its_save(number):
    run_program(LIBRARY.format(number=int(number), setup=""))
    counter = Counter()
    make_agent("w", output_interpreters=[counter])
    assert counter.count == 1


@either_signal
def test_a_program_with_no_handler_then_dies_as_it_would_have(number):
    assert run_program(LIBRARY.format(number=int(number), setup="")).returncode == -number


def test_a_programs_own_handler_is_left_in_charge():
    setup = "signal.signal(signal.SIGTERM, lambda *arguments: print('handled'))"
    assert run_program(LIBRARY.format(number=int(signal.SIGTERM), setup=setup)).stdout == "handled\nwent on\n"


def test_a_programs_handler_that_exits_does_not_cost_the_state():
    setup = "import sys; signal.signal(signal.SIGTERM, lambda *arguments: sys.exit())"
    program = LIBRARY.replace(
        "os.kill(", "counter.while_saving = lambda counter: None; asyncio.get_running_loop().call_soon(os.kill, "
    )
    run_program(program.format(number=int(signal.SIGTERM), setup=setup))
    counter = Counter()
    make_agent("w", output_interpreters=[counter])
    assert counter.count == 1


def test_no_handler_of_ours_is_left_between_saves(agent):
    act(agent, shell("x=1"))
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
