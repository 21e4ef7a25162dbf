"""The host's side of the keeper process: starts it when it is first needed, and asks it things."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from generalagent.errors import WorkspaceError
from generalagent.runtime.exposure import programs_path
from generalagent.runtime.host_code import beyond

# The standard library comes first, so no file of a project can stand in for one of its modules.
_START = "import sys; sys.path += sys.argv[1:]; from generalagent.workspace.files.keeper import main; main()"
_TIME_TO_CLOSE = 30  # seconds; it may be half way through an undo


class KeeperGoneError(WorkspaceError):
    pass


class KeeperClient:
    """A keeper that has died is started again. It then takes up from the disk where the last one was."""

    def __init__(self, setup: Callable[[], Mapping[str, Any]], environment: Callable[[], Mapping[str, str]]) -> None:
        self._setup = setup
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None
        self._socket: socket.socket | None = None
        self._received = bytearray()
        self._is_copying = False
        self._answers_owed = 0  # more than one if a wait was cancelled

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def tell(self, method: str, **arguments: Any) -> None:
        """Have a running keeper do something, and do not wait for it."""
        if self._socket:
            with suppress(KeeperGoneError):
                self._send([method, arguments, False])

    def ask(self, method: str, **arguments: Any) -> Any:
        """Raises OSError as the keeper met it, ValueError for a damaged store, or WorkspaceError."""
        with suppress(KeeperGoneError):
            self._put_question(method, arguments)
            return self._wait_for_answer()
        self._put_question(method, arguments)
        return self._wait_for_answer()

    async def ask_patiently(self, method: str, **arguments: Any) -> Any:
        """`ask`, for copying, which may take long and is safe to cut short."""
        self._is_copying = True
        try:
            self._put_question(method, arguments)
            while not self._has_answer():
                assert self._socket
                self._keep(await asyncio.get_running_loop().sock_recv(self._socket, 1 << 16))
        except (KeeperGoneError, ConnectionError):
            self.close()
            return self.ask(method, **arguments)
        return self._take_answer()

    def close(self) -> None:
        """The keeper tidies up when its input ends. One that is still copying is killed."""
        process = self._process
        if process is None or self._socket is None:
            return
        with suppress(OSError):
            self._socket.settimeout(_TIME_TO_CLOSE)
            self._socket.shutdown(socket.SHUT_WR)
            while not self._is_copying and self._socket.recv(1 << 16):
                pass
        self._socket.close()
        process.kill()
        process.wait()
        self._process = None
        self._socket = None
        self._received.clear()
        self._answers_owed = 0

    def _start(self) -> None:
        setup = self._setup()
        package = str(Path(__file__).parents[3])
        paths = beyond(setup["scope"]["root"], sys.path)
        python = os.path.realpath(sys.executable)
        command = [python, "-P", "-S", "-X", f"utf8={sys.flags.utf8_mode}", "-c", _START, package, *paths]
        environment = {name: value for name, value in self._environment().items() if name != "PYTHONPATH"}
        environment["PATH"] = os.pathsep.join(beyond(setup["scope"]["root"], programs_path().split(os.pathsep)))
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    command,
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    env=environment,
                    start_new_session=True,  # so that Ctrl-C does not stop it half way through an undo
                )
            except BaseException:
                ours.close()
                raise
        self._socket = ours
        self._send(setup)

    def _put_question(self, method: str, arguments: Mapping[str, Any]) -> None:
        if self._socket is None:
            self._start()
        self._send([method, arguments, True])
        self._answers_owed += 1

    def _send(self, value: object) -> None:
        assert self._socket
        try:
            self._socket.setblocking(True)
            self._socket.sendall(json.dumps(value).encode() + b"\n")
            self._socket.setblocking(False)
        except ConnectionError:
            raise self._gone() from None

    def _wait_for_answer(self) -> Any:
        while not self._has_answer():
            assert self._socket
            self._socket.setblocking(True)
            try:
                data = self._socket.recv(1 << 20)
            except ConnectionError:
                data = b""
            self._keep(data)
        return self._take_answer()

    def _keep(self, data: bytes) -> None:
        if not data:
            raise self._gone()
        self._received += data
        self._answers_owed -= data.count(b"\n")

    def _has_answer(self) -> bool:
        return self._answers_owed == 0

    def _take_answer(self) -> Any:
        self._is_copying = False
        answer = json.loads(self._received.splitlines()[-1])
        self._received.clear()
        if "os_error" in answer:
            raise OSError(*answer["os_error"])
        if "damage" in answer:
            raise ValueError(answer["damage"])
        if "refusal" in answer:
            raise WorkspaceError(answer["refusal"])
        return answer["value"]

    def _gone(self) -> KeeperGoneError:
        self.close()
        return KeeperGoneError(f"The process that watches files for undo ({sys.executable}) keeps stopping.")
