import asyncio
import fcntl
import hashlib
import resource
import signal
import subprocess
import time

import pytest

from generalagent.errors import WorkspaceError
from tests.support import act, alive, command, eventually, make_agent, pid_in, python, sent, shell, start


@pytest.mark.parametrize(
    "block",
    [
        shell("echo ran >> count; sleep 100 & echo $! > job; echo $$ > pid; sleep 100; touch later"),
        python(
            "import os; os.system('echo ran >> count; sleep 100 & echo $! > job'); x = 2\n"
            "os.system(f'echo {os.getpid()} > pid; sleep 100'); open('later', 'w')"
        ),
    ],
)
def test_kill_9_inside_a_block(server, project, tmp_path, block):
    server.say(python("x = 1"), block)
    running = start("-y", "--workspace", tmp_path / "w", "go")
    pids = [pid_in("pid"), pid_in("job")]
    running.kill()
    running.communicate()
    eventually(lambda: not any(map(alive, pids)) and not list((tmp_path / "tmp").iterdir()))
    time.sleep(0.3)
    (project / "mine").write_text("made after the crash")
    server.say(python("print('x is', x)"), "ok")
    done = command("-y", "--workspace", tmp_path / "w", "carry on")
    assert "interrupted" in done.stderr
    assert "interrupted" in server.last
    assert "x is 1" in done.stderr
    assert (project / "count").read_text() == "ran\n"
    assert not (project / "later").exists()
    command("undo")
    command("undo")
    assert [path.name for path in project.iterdir()] == ["mine"]


def test_a_result_whose_state_was_not_stored_is_reported(server, tmp_path):
    slow = "import time\nclass Slow:\n def __reduce__(self): time.sleep(60)\nx = 2; slow = Slow(); print('did it')"
    server.say(python("x = 1"), python(slow), "Thinking overlaps the save.")
    running = start("-y", "--workspace", tmp_path / "w", "go")
    eventually(lambda: len(server.requests) == 3)
    running.kill()
    running.communicate()
    agent = make_agent(tmp_path / "w")
    assert act(agent, python("x")) == "1"
    assert "did it" in sent(agent)
    assert "before the state after its last result was saved" in sent(agent)


def test_a_disk_that_refuses_a_snapshot_leaves_the_last_good_state(agent, reopen):
    act(agent, python("x = 1"))
    limit = "import os, resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, -1))"
    with pytest.raises(WorkspaceError, match="last good state"):
        act(agent, python(f"{limit}\nx = 2; data = os.urandom(99999)"))
    assert act(reopen(agent), python("x")) == "1"


def test_a_disk_that_refuses_the_log_gives_a_clear_error(server, tmp_path):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    server.say(python("x = 1"), "ok", "word " * 100_000)
    command("-y", "--workspace", tmp_path / "w", "first")
    done = command("-y", "--workspace", tmp_path / "w", "second", preexec_fn=small_disk)
    assert done.returncode == 1
    assert "free space" in done.stderr
    assert "Traceback" not in done.stderr
    agent = make_agent(tmp_path / "w")
    assert act(agent, python("x")) == "1"
    assert "second" in sent(agent)
    assert asyncio.run(agent.undo())


def test_a_crash_while_storing_a_file_does_not_block_the_history(agent, reopen, project):
    blob = hashlib.sha1(b"blob 4\0one\n").hexdigest()
    lock = agent.session.folder("history.git") / "objects" / blob[:2] / f"{blob[2:]}.lock"
    lock.parent.mkdir(parents=True)
    lock.touch()
    agent = reopen(agent)
    act(agent, shell("echo one > a"))
    assert asyncio.run(agent.undo()).removed == ["a"]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_save_outlives_a_signal_to_the_python_process(agent, reopen, name):
    signalling = f"class Signalling:\n def __reduce__(self): os.kill(os.getpid(), signal.{name}); return int, ()"
    act(agent, python(f"import os, signal\n{signalling}\nx = 1; signalling = Signalling()"))
    assert act(reopen(agent), python(f"x, signal.getsignal(signal.{name}) == signal.SIG_DFL")) == "(1, True)"


def test_a_resume_waits_for_a_child_that_was_starting_when_the_writer_was_killed(agent):
    agent.close()
    lock = agent.session.folder("lock")
    with subprocess.Popen(["true"]) as dead:
        lock.write_text(str(dead.pid))
    with lock.open() as inherited:
        fcntl.flock(inherited, fcntl.LOCK_EX)
        child = subprocess.Popen(["sleep", "0.3"], stdin=inherited)
    with child:
        assert make_agent(agent.directory).is_trusted
