"""One running bubblewrap, as the host sees it."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from generalagent.runtime.sandbox import launcher

_PYTHON = [os.path.realpath(sys.executable), "-I", "-S"]
_TIME_TO_ANSWER = 20  # seconds


class BoxGoneError(OSError):
    """Its text is what bubblewrap said."""


class ConfinedChild:
    """A process inside, with as much of `subprocess.Popen` as we use. Its `pid` is the one that the host knows."""

    stdin = None

    def __init__(self, handle: int, status_pipe: int) -> None:
        self._handle = open(handle, "rb", buffering=0)  # noqa: SIM115 - closed once the status is known
        self._status_pipe = open(status_pipe, "rb", buffering=0)  # noqa: SIM115
        self.pid = _pid_of(handle)
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None:
            watch = select.poll()
            watch.register(self._status_pipe, select.POLLIN)
            if watch.poll(0):
                return self.wait()
        return self.returncode

    def wait(self) -> int:
        if self.returncode is None:
            self.returncode = int(self._status_pipe.read(16) or -signal.SIGKILL)  # with none, the sandbox has ended
            self._status_pipe.close()
            self._handle.close()
        return self.returncode

    def terminate(self) -> None:
        self._send(signal.SIGTERM)

    def kill(self) -> None:
        self._send(signal.SIGKILL)

    def _send(self, number: int) -> None:
        if self.returncode is None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._handle.fileno(), number)


class Box:
    """It ends, with all that is in it, when its socket to the host closes. Any thread may use it."""

    def __init__(self, bubblewrap: Sequence[str], blocks_sockets: bool) -> None:
        """`bubblewrap` is the program and its options. Raises BoxGoneError if it does not start."""
        self._lock = threading.Lock()
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._line.settimeout(_TIME_TO_ANSWER)
        command = [
            *bubblewrap,
            *_PYTHON,
            os.path.realpath(launcher.__file__),
            "block-sockets" if blocks_sockets else "",
        ]
        with theirs:
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd="/",
                env=_environment_for_python(),
                start_new_session=True,
            )
        (handle,) = self._ask("itself")
        self.pid = _pid_of(handle)  # the launcher's, as the host knows it
        os.close(handle)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def spawn(
        self, command: Sequence[str], environment: Mapping[str, str], cwd: Path, streams: Sequence[int]
    ) -> ConfinedChild:
        """The program's path must be absolute. `streams` are its stdin, stdout and stderr."""
        with ExitStack() as closing:
            description = os.memfd_create("child")  # an environment can be larger than a packet
            closing.callback(os.close, description)
            child = {"command": list(command), "environment": dict(environment), "cwd": str(cwd)}
            os.write(description, json.dumps(child).encode())
            status_pipe, theirs = os.pipe()
            closing.callback(os.close, theirs)
            try:
                (handle,) = self._ask("spawn", [description, theirs, *streams])
            except BaseException:
                os.close(status_pipe)
                raise
        return ConfinedChild(handle, status_pipe)

    def signal(self, pid: int, number: int) -> None:
        """`pid` is an id inside, so whatever it is, no process of the host's is hit."""
        self._ask("signal", pid=pid, number=number)

    def new_socket(self, family: int = socket.AF_INET) -> socket.socket:
        """A TCP socket on the sandbox's own loopback, with which the host can listen or connect there."""
        (descriptor,) = self._ask("socket", family=family)
        return socket.socket(fileno=descriptor)

    @contextmanager
    def reach(self, path: Path, make: bool) -> Iterator[Path]:
        """Look a path up inside, and give a name by which the host and its children can use what was found.

        The descriptor only points at the file, so closing it drops none of the host's locks.
        """
        (descriptor,) = self._ask("reach", path=str(path), make=make)
        try:
            yield Path(f"/proc/{os.getpid()}/fd/{descriptor}")
        finally:
            os.close(descriptor)

    def cover(self, covers: Sequence[tuple[str, str]]) -> bool:
        """Have `mounter.py` cover more paths. False if the system does not allow that."""
        (mounts,) = self._ask("mounts")
        try:
            done = subprocess.run(
                [*_PYTHON, str(Path(__file__).with_name("mounter.py")), str(mounts)],
                input=json.dumps(covers).encode(),
                capture_output=True,
                pass_fds=[mounts],
                cwd="/",
                env=_environment_for_python(),
                start_new_session=True,
                check=False,
            )
        finally:
            os.close(mounts)
        return done.returncode == 0

    def close(self) -> str:
        """End it, and give what bubblewrap and the launcher have said."""
        if self._line.fileno() < 0:
            return ""
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)  # a fork of the host may hold the socket too
        self._line.close()
        _, said = self._process.communicate()
        return said.decode(errors="replace").strip()

    def _ask(self, request: str, descriptors: Sequence[int] = (), **arguments: Any) -> list[int]:
        with self._lock:
            try:
                socket.send_fds(self._line, [json.dumps({"do": request, **arguments}).encode()], descriptors)
                packet, made, _, _ = socket.recv_fds(self._line, launcher.LARGEST_PACKET, 1)
            except OSError:
                packet = b""
            if not packet:
                raise BoxGoneError(self.close() or "the sandbox has ended")
        for descriptor in made:
            os.set_inheritable(descriptor, False)
        answer = json.loads(packet)
        if "error" in answer:
            raise OSError(*answer["error"])
        return made


def _pid_of(handle: int) -> int:
    found = re.search(r"^Pid:\s*(-?\d+)", Path(f"/proc/self/fdinfo/{handle}").read_text(), re.MULTILINE)
    assert found
    return max(int(found[1]), 0)  # 0 if it has ended already


def _environment_for_python() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
