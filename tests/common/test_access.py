"""Reading through a child process: what comes back, and how the child lives and ends."""

import errno
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from generalagent.common import access
from generalagent.common.access import child, connection
from generalagent.common.fileio import read_text
from tests.support import KEY, alive, command, eventually, make_agent, turn

BIG = bytes(range(256)) * 20_000
PRELUDE = """
import os, signal, socket, sys, psutil
from pathlib import Path
from generalagent.common import access
path = Path("big")
content = path.read_bytes()
"""


@pytest.fixture(autouse=True)
def big(project):
    connection._end_idle()
    (project / "big").write_bytes(BIG)
    return project / "big"


def readers():
    return [each for each in psutil.Process().children() if alive(each.pid) and child.__file__ in each.cmdline()]


def host(code):
    """What a program of its own prints. It must end well, and with no warning."""
    program = [sys.executable, "-P", "-W", "error", "-c", PRELUDE + textwrap.dedent(code)]
    done = subprocess.run(program, capture_output=True, text=True, timeout=60)
    assert done.stderr == ""
    return done.stdout.strip()


@pytest.mark.parametrize("content", [b"", b"a\0\r\n", BIG], ids=["empty", "small", "big"])
def test_a_file_comes_back_whole(content):
    path = Path(os.fsdecode(b"-odd \n\xc3\xa9 name"))
    path.write_bytes(content)
    assert access.read_bytes(path) == content


def test_a_stream_gives_the_whole_file(big):
    with access.open_stream(big) as stream:
        assert b"".join(iter(lambda: stream.read(100_001), b"")) == BIG


def test_a_stream_that_is_left_early_ends_its_child(big):
    with access.open_stream(big) as stream:
        assert stream.read(3) == BIG[:3]
    assert readers() == []


def test_a_file_can_be_read_while_a_stream_is_open(big):
    with access.open_stream(big) as stream:
        assert access.read_bytes(big) == stream.read()


def test_reading_many_files_leaves_out_the_big_and_the_unreadable(big):
    os.mkfifo("fifo")
    Path("small").write_bytes(b"a")
    paths = [big, *map(Path, ["fifo", "missing", "small", "."])]
    assert access.read_small(paths) == {Path("small"): b"a"}


def test_a_relative_path_follows_the_working_directory(big, tmp_path, monkeypatch):
    access.read_bytes(Path("big"))
    (tmp_path / "big").write_bytes(b"another")
    monkeypatch.chdir(tmp_path)
    assert access.read_bytes(Path("big")) == b"another"


@pytest.mark.parametrize("read", [access.read_bytes, access.open_stream])
@pytest.mark.parametrize("name", ["missing", ".", "big/inside", "loop", "n" * 300])
def test_an_error_is_the_one_that_open_gives(read, name):
    Path("loop").symlink_to("loop")
    with pytest.raises(OSError) as expected:
        Path(name).read_bytes()
    with pytest.raises(type(expected.value)) as got:
        read(Path(name))
    assert str(got.value) == str(expected.value)


def test_a_host_that_gives_up_root_cannot_read_as_root(big):
    big.chmod(0)
    if os.geteuid() == 0:
        access.read_bytes(big)
        os.seteuid(65534)
    try:
        with pytest.raises(OSError):
            list(connection.exchange("read", big))
    finally:
        os.seteuid(os.getuid())


def test_an_error_in_the_child_keeps_its_kind_and_cause():
    with pytest.raises(FileNotFoundError, match="No such file or directory: 'missing/a'"):
        access.append(Path("missing/a"), b"")


@pytest.mark.parametrize("name", ["fifo", "/dev/zero"])
def test_a_fifo_or_a_device_is_refused(name):
    os.mkfifo("fifo")
    with pytest.raises(OSError, match="it is not an ordinary file"):
        access.read_bytes(Path(name))


def test_a_file_that_became_a_fifo_is_refused_by_the_child():
    os.mkfifo("fifo")
    with pytest.raises(OSError, match="it is not an ordinary file"):
        list(connection.exchange("read", Path("fifo")))


def test_appending_to_a_fifo_does_not_wait():
    os.mkfifo("fifo")
    with pytest.raises(OSError) as error:
        access.append(Path("fifo"), b"a")
    assert error.value.errno == errno.ENXIO


def test_a_pipe_from_the_shell_is_read():
    reader, writer = os.pipe()
    os.write(writer, b"A role.")
    os.close(writer)
    with open(reader):
        assert read_text(Path(f"/dev/fd/{reader}")) == "A role."


def test_a_redirected_file_can_be_read_twice():
    Path("role").write_text("A role.")
    with open("role") as file:
        path = Path(f"/dev/fd/{file.fileno()}")
        assert [read_text(path), read_text(path)] == ["A role."] * 2


@pytest.mark.parametrize("name", ["/dev/stdin", "/dev/null"])
def test_an_env_file_can_be_a_device(name):
    assert command("--env-file", name, "config", stdin="A=1\n").returncode == 0


def test_no_child_starts_without_a_file_to_read():
    with closing(make_agent(watch_files=False)) as agent:
        turn(agent, "ok")
    assert readers() == []


def test_one_child_reads_many_files(big):
    access.read_bytes(big)
    first = readers()
    access.read_bytes(big)
    assert readers() == first


def test_the_child_has_no_key(big, monkeypatch):
    monkeypatch.setenv("ANY_NAME", KEY)
    with access.open_stream(big):
        assert KEY not in readers()[0].environ().values()


def test_the_projects_programs_and_modules_are_not_run(big, project, monkeypatch):
    for name in ("python", "python3", "select.py", "sitecustomize.py"):
        (project / name).write_text("#!/bin/false\nraise SystemExit\n")
        (project / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(project))
    monkeypatch.setenv("PYTHONPATH", str(project))
    assert access.read_bytes(big) == BIG


def test_an_idle_child_ends_and_is_replaced(big):
    access.read_bytes(big)
    eventually(lambda: not readers())
    assert access.read_bytes(big) == BIG


def test_a_child_that_dies_in_mid_file_is_an_error(big):
    with access.open_stream(big) as stream:
        readers()[0].kill()
        with pytest.raises(ChildProcessError, match="ended early"):
            stream.read()


def test_a_child_that_cannot_start_is_named_as_the_cause(big, monkeypatch):
    monkeypatch.setattr(connection, "_COMMAND", ["/no/such/python"])
    with pytest.raises(ChildProcessError, match="the process that opens files could not start"):
        access.read_bytes(big)


def test_a_file_that_was_skipped_for_want_of_a_child_is_indexed_later(project, monkeypatch):
    (project / "a.txt").write_text("The quince is golden.")
    with closing(make_agent(watch_files=False)) as agent:
        with monkeypatch.context() as broken:
            broken.setattr(connection, "_COMMAND", ["/no/such/python"])
            turn(agent, text="```read\na.txt\n```")
        assert turn(agent, text="```read\na.txt\n```").text == "Indexed 1 document: a.txt."


def test_each_thread_gets_its_own_file(project):
    paths = [project / str(number) for number in range(200)]
    for path in paths:
        path.write_text(path.name * 5000)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(read_text, paths)) == [path.name * 5000 for path in paths]


def test_a_fork_and_its_host_can_both_read():
    code = """
        access.read_bytes(path)
        fork = os.fork()
        right = all(access.read_bytes(path) == content for _ in range(10))
        if not fork:
            sys.exit(not right)
        print(right, os.waitpid(fork, 0)[1])
    """
    assert host(code) == "True 0"


def test_a_fork_that_ends_leaves_the_hosts_stream_alone():
    code = """
        with access.open_stream(path) as stream:
            if not (fork := os.fork()):
                sys.exit()
            os.waitpid(fork, 0)
            print(stream.read() == content)
    """
    assert host(code) == "True"


@pytest.mark.parametrize(
    "habit",
    [
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "signal.signal(signal.SIGPIPE, signal.SIG_DFL)",
        "socket.setdefaulttimeout(0)",
        "os.close(0)",
    ],
)
def test_a_host_with_habits_of_its_own(habit):
    code = f"""
        {habit}
        access.read_bytes(path)
        idle = psutil.Process().children()[0]
        idle.kill()
        idle.wait()
        access.overwrite(path, b"new")
        print(access.read_bytes(path))
    """
    assert host(code) == "b'new'"


@pytest.mark.parametrize("work", ["access.read_bytes(path)", "stream = access.open_stream(path)"])
def test_no_child_outlives_a_killed_host(work):
    pid = host(f"{work}\nprint(psutil.Process().children()[0].pid, flush=True)\nos.kill(os.getpid(), 9)")
    eventually(lambda: not alive(pid))
