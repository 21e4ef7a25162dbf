"""The first process inside the sandbox. It starts the others, and when it ends they all do.

It is run by path, with only the standard library. Each request and each answer is one packet of JSON, which can carry
descriptors. Nothing inside can signal it, trace it or reach its socket, so the host can believe what it says.
"""

import ctypes
import json
import os
import select
import signal
import socket
import struct
import sys
from contextlib import suppress
from typing import Any

LARGEST_PACKET = 1 << 16
_SET_DUMPABLE = 4
_CREATE_RULESET = 444  # Landlock's three calls have these numbers on every processor
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_VERSION = 1
_PATH_BENEATH = 1
_REFER = 1 << 13
_RESOLVE_UNIX = 1 << 16
_FIRST_WITH_SOCKETS = 9  # Landlock's version

Answer = tuple[dict[str, Any], list[int]]
_libc = ctypes.CDLL(None, use_errno=True)


def can_block_sockets() -> bool:
    """Whether the kernel can keep a process from the Unix sockets that were made outside."""
    return bool(_libc.syscall(_CREATE_RULESET, None, 0, _ASK_VERSION) >= _FIRST_WITH_SOCKETS)


def _block_sockets() -> None:
    """A read-only mount does not stop a connection. A ruleset forbids moves between folders unless it allows them."""
    handled = struct.pack("Q", _REFER | _RESOLVE_UNIX)
    ruleset = _checked(_libc.syscall(_CREATE_RULESET, handled, len(handled), 0))
    root = os.open("/", os.O_PATH)
    _checked(_libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", _REFER, root), 0))
    _checked(_libc.syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(root)
    os.close(ruleset)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


class Launcher:
    def __init__(self) -> None:
        self._status_pipes: dict[int, int] = {}  # by child

    def spawn(self, descriptors: list[int]) -> Answer:
        """The descriptors are a file that describes the child, a pipe for its exit status, and its three streams."""
        description, status_pipe, *streams = descriptors
        child = json.loads(os.pread(description, os.fstat(description).st_size, 0))
        try:
            os.chdir(child["cwd"])
            pid = os.posix_spawn(
                child["command"][0],
                child["command"],
                child["environment"],
                file_actions=[(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)],
                setsid=True,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT),
            )
        finally:
            os.chdir("/")
        self._status_pipes[pid] = os.dup(status_pipe)
        return {}, [os.pidfd_open(pid)]

    def signal(self, descriptors: list[int], pid: int, number: int) -> Answer:
        os.kill(pid, number)
        return {}, []

    def socket(self, descriptors: list[int], family: int) -> Answer:
        """A socket belongs for good to the network in which it was made."""
        return {}, [socket.socket(family).detach()]

    def reach(self, descriptors: list[int], path: str, make: bool) -> Answer:
        """What is done through this descriptor meets the sandbox's mounts, whoever does it."""
        if make:
            os.makedirs(path, exist_ok=True)
        return {}, [os.open(path, os.O_PATH)]

    def mounts(self, descriptors: list[int]) -> Answer:
        return {}, [os.open("/proc/self/ns/mnt", os.O_RDONLY)]

    def itself(self, descriptors: list[int]) -> Answer:
        return {}, [os.pidfd_open(os.getpid())]

    def reap(self) -> None:
        with suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if not pid:
                    return
                pipe = self._status_pipes.pop(pid, None)
                if pipe is not None:
                    with suppress(OSError):
                        os.write(pipe, str(os.waitstatus_to_exitcode(status)).encode())
                    os.close(pipe)


def _answer(launcher: Launcher, line: socket.socket) -> bool:
    """False once the host has gone."""
    packet, given, _, _ = socket.recv_fds(line, LARGEST_PACKET, 8)
    if not packet:
        return False
    for descriptor in given:
        os.set_inheritable(descriptor, False)
    request = json.loads(packet)
    try:
        answer, made = getattr(launcher, request.pop("do"))(given, **request)
    except OSError as error:
        answer = {"error": [error.errno, error.strerror]}
        made = []
    socket.send_fds(line, [json.dumps(answer).encode()], made)
    for descriptor in (*given, *made):
        os.close(descriptor)
    return True


def _serve(blocks_sockets: bool) -> None:
    line = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _checked(_libc.prctl(_SET_DUMPABLE, 0, 0, 0, 0))
    if blocks_sockets:
        _block_sockets()
    woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a first process gets no signal for which it has no handler
    launcher = Launcher()
    while True:
        ready, _, _ = select.select([line.fileno(), woken], [], [])
        if woken in ready:
            os.read(woken, LARGEST_PACKET)
            launcher.reap()
        if line.fileno() in ready and not _answer(launcher, line):
            return


if __name__ == "__main__":
    _serve(blocks_sockets="block-sockets" in sys.argv)
