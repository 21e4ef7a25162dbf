"""The worker's request loop. Each request is a line of JSON that names an `operation`, and gets one reply."""

from __future__ import annotations

import base64
import builtins
import contextlib
import faulthandler
import importlib
import io
import os
import signal
import sys
import types
from typing import Any, Iterator

from . import display, execution, spawning
from .arguments import encoded
from .link import Link, dumps_for_host, loads_from_host
from .reimport import Reimporter
from .remote_chunks import RemoteChunkStore
from .state.chunks import ChunkStore
from .state.code import PYTHON
from .state.namespace import Namespace


class Worker:
    def __init__(self, link: Link, setup: dict[str, Any]) -> None:
        self._link = link
        self._interruptible = False
        self._offered: dict[str, Any] = {}  # by the host, for `assign`
        self._environment = dict(os.environ)
        self._streams = (sys.stdin, sys.stdout, sys.stderr)
        self._output = os.dup(1)
        self._script = sys.modules["__main__"]  # still running, so it must not be collected
        sys.modules["__main__"] = types.ModuleType("__main__")
        sys.argv[:] = [""]
        if setup["hides_hash_seed"]:  # it is for this process, and not for those that blocks start
            os.environ.pop("PYTHONHASHSEED", None)
        sys.path[:] = ["", *sys.path, *setup["paths"]]
        display.install(setup["figures"])
        self._sender = spawning.Sender()
        self._sender.install()
        reimporter = Reimporter()
        reimporter.install()
        execution.refuse_input()
        self._variables = vars(sys.modules["__main__"])
        self._variables["__builtins__"] = builtins
        self._variables.update({name: link.tool(name, doc) for name, doc in setup["tools"].items()})
        store = ChunkStore(setup["blobs"]) if setup["blobs"] else RemoteChunkStore(link)
        self._namespace = Namespace(self._variables, store)
        reimporter.namespace = self._namespace
        self._reset_streams()

    def handle(self, request: dict[str, Any]) -> dict[str, Any]:
        signal.signal(signal.SIGUSR2, self._interrupt)
        try:
            try:
                self._interruptible = True
                reply: dict[str, Any] = getattr(self, request.pop("operation"))(**request)
            finally:
                self._interruptible = False
        except SystemExit as stop:
            failed = stop.code not in (0, None)
            reply = {"error": f"The block called sys.exit({stop.code!r}). Variables are kept." if failed else ""}
        except BaseException as error:
            reply = {"error": execution.format_error(error)}
        self._reset_streams()
        if os.getpid() != self._link.pid:  # the block forked, and this is the copy
            os._exit(0)
        self._link.stop_serving()
        with contextlib.suppress(OSError):
            reply["cwd"] = os.getcwd()
        reply["environment"] = self._take_environment_changes()
        reply["figures"] = display.figures.take()
        reply["notes"] = self._namespace.take_notes()
        return reply

    def prepare(self, code: str) -> dict[str, Any]:
        """Run `import_code`. What it defines is made again at each start, so it is not saved."""
        self._link.serving = True
        execution.run_block(execution.compile_block(code), self._variables)
        self._namespace.take_as_given()
        return {}

    def restore(self, manifest: dict[str, Any], cwd: str) -> dict[str, Any]:
        os.chdir(cwd)
        with open(os.devnull, "w") as silence:  # what importing and loading print has been seen before
            os.dup2(silence.fileno(), 1)
            os.dup2(silence.fileno(), 2)
        importlib.invalidate_caches()  # Python 3.13 imports modules for this, which must not meet patched libraries
        self._namespace.restore(manifest)
        return {}

    def run(self, code: str, cwd: str) -> dict[str, Any]:
        os.chdir(cwd)
        importlib.invalidate_caches()  # a shell block may have installed a package
        codes = execution.compile_block(code)
        self._namespace.before_block(codes)
        self._link.serving = True
        self._sender.begin_block()
        try:
            with display.figures.showing():
                execution.run_block(codes, self._variables)
        finally:
            if os.getpid() == self._link.pid:
                execution.flush_files(self._variables)
        return {}

    def offer(self, names: list[str], values: str) -> dict[str, Any]:
        self._offered = dict(zip(names, loads_from_host(base64.b64decode(values))))
        return {}

    def assign(self) -> dict[str, Any]:
        self._namespace.before_block(execution.compile_block(" = ".join([*self._offered, "None"])))
        self._variables.update(self._offered)
        self._offered = {}
        return {}

    def give(self, name: str, as_data: bool) -> dict[str, Any]:
        if name not in self._variables:
            return {}
        value = self._variables[name]
        return {"value": encoded(value) if as_data else base64.b64encode(dumps_for_host(value)).decode()}

    def save(self, key_ends: list[str]) -> dict[str, Any]:
        try:
            with _outliving_termination():
                return {"manifest": self._namespace.save(key_ends)}
        except OSError as error:
            return {"error": error.strerror or str(error)}

    def _take_environment_changes(self) -> list[tuple[str, str]]:
        """The host masks the secrets among them."""
        before = self._environment
        with contextlib.suppress(Exception):  # a block may have put anything in the place of `os.environ`
            self._environment = {str(name): str(value) for name, value in os.environ.items()}
        return [(name, value) for name, value in self._environment.items() if before.get(name) != value]

    def _interrupt(self, number: int, frame: object) -> None:
        if self._interruptible:
            raise KeyboardInterrupt

    def _reset_streams(self) -> None:
        """Whatever a block did to its streams, the next one gets working ones."""
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        os.dup2(self._output, 1)
        os.dup2(self._output, 2)
        if any(_is_broken(stream) for stream in self._streams):
            self._streams = (open(os.devnull), _writer_to(1), _writer_to(2))  # noqa: SIM115
        sys.stdin, sys.stdout, sys.stderr = self._streams
        for stream in self._streams[1:]:
            stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]


@contextlib.contextmanager
def _outliving_termination() -> Iterator[None]:
    """A service manager signals every process at once. The agent waits for this save, and then ends the worker.

    The handlers that blocks have set are part of what is saved. Those of `faulthandler` do not show among them.
    """
    numbers = (signal.SIGTERM, signal.SIGHUP)
    with open(os.devnull, "w") as nowhere:
        for number in numbers:
            faulthandler.register(number, nowhere, all_threads=False)
        try:
            yield
        finally:
            for number in numbers:
                faulthandler.unregister(number)


def _writer_to(descriptor: int) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.FileIO(descriptor, "w", closefd=False), write_through=True)


def _is_broken(stream: Any) -> bool:
    try:
        return bool(stream.closed)
    except ValueError:  # detached
        return True


def serve() -> None:
    link = Link()
    worker = Worker(link, link.receive())
    link.send(python=PYTHON, pid=os.getpid())
    while True:
        request = link.receive()
        if "operation" in request:  # otherwise it answers a tool call that was interrupted
            link.send(**worker.handle(request))
