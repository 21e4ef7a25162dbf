"""Python: blocks that run in a persistent worker process, whose variables are saved after every step."""

import base64
import os
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from generalagent import prompts
from generalagent.blocks.fences import PYTHON_TAGS, Block
from generalagent.common.text import listed
from generalagent.errors import ActionError, WorkspaceError
from generalagent.interpreter.base import Confined
from generalagent.interpreter.code import CodeInterpreter, code_template
from generalagent.interpreter.one_python import chosen_python, describe_python, how_to_install
from generalagent.messages import Message
from generalagent.runtime.activation import activated
from generalagent.runtime.capture import write_output
from generalagent.runtime.figures import add_figures
from generalagent.runtime.pipes import NonsenseError
from generalagent.runtime.worker_client import WorkerClient, WorkerDiedError, WorkerMessage
from generalagent.tools.tool import Tools

_FIGURES_INSIDE = "/tmp/figures"  # in the sandbox's own temporary folder, as it cannot write in the workspace
_KEY_END = 14  # the worker gets this much of each key: enough to recognise it, too little to use it


class PythonInterpreter(CodeInterpreter):
    """Blocks call `tools` by name; they run in this process. `import_code` runs in the worker at each start."""

    name = "python"
    tags = PYTHON_TAGS
    language = "python"
    match_template = code_template(tags)
    works_in_folder = True
    tools = Tools()
    import_code = ""
    _worker: WorkerClient | None = None
    _manifest: dict[str, Any] = {}  # never changed in place
    _hash_seed = 0
    _unsaved = False

    def __init__(self, tools: Iterable[Any] | None = None, import_code: str | None = None) -> None:
        if tools is None:
            tools = list(self.tools)  # a subclass may have its own
        self.tools = tools if isinstance(tools, Tools) else Tools(tools)
        if import_code is not None:
            self.import_code = import_code

    def prompt(self, messages: Sequence[Message]) -> str:
        imports = "; ".join(line for line in self.import_code.splitlines() if line.startswith(("import ", "from ")))
        tools = [tool.as_python for tool in self.tools]
        lines = [prompts.plain("python", opening=self.opening)]
        if imports:
            lines.append(f"Already run: {imports}")
        if tools:
            lines += ["Call these by name, with no import or await:", *tools]
        return "\n".join(lines)

    def surroundings(self) -> str:
        return f"{describe_python(self.session)}\nTo add a package: {how_to_install(self.session)}"

    def confinement(self, string: str) -> Confined:
        """A subclass's own `parse` runs in the host."""
        return "inside" if type(self).parse is PythonInterpreter.parse else "host"

    def folders_needed(self) -> list[Path]:
        """Of a temporary folder that all programs share, only the modules."""
        folders = self._import_folders()
        shared = {Path(each).resolve() for each in ("/tmp", "/var/tmp", tempfile.gettempdir())}
        if shared.isdisjoint(folders):
            return folders
        modules = [*folders[0].glob("*.py"), *(each.parent for each in folders[0].glob("*/__init__.py"))]
        return [module for module in modules if not module.is_symlink()]

    def _import_folders(self) -> list[Path]:
        """`import_code` may import the neighbours of the host's script."""
        script = getattr(sys.modules["__main__"], "__file__", None)
        return [Path(script).resolve().parent] if script and self.import_code else []

    async def parse(self, string: str) -> tuple[str, bool]:
        async with self._at_work(write_output) as worker:
            self._unsaved = True
            await self._request(worker, "run", code=Block.parse(string).body, cwd=str(self.session.cwd))
        return "", False

    async def offer(self, values: Mapping[str, Any]) -> None:
        """Have the worker load the values, which `assign` then binds. If this fails, nothing has changed."""
        async with self._at_work(_ignore) as worker:
            try:
                pickled = base64.b64encode(worker.pickled(tuple(values.values()), None)).decode()
            except Exception as error:
                raise TypeError(f"{listed(list(values))} cannot be copied to the agent's Python: {error}") from error
            await self._request(worker, "offer", "Its Python cannot load that:\n", names=list(values), values=pickled)

    async def assign(self) -> None:
        async with self._at_work(_ignore) as worker:
            self._unsaved = True
            await self._request(worker, "assign")

    async def value_of(self, name: str) -> Any:
        from generalagent.runtime.values import value_from

        is_confined = self.session.sandbox is not None
        async with self._at_work(_ignore) as worker:
            await self._request(worker, "give", f"{name} cannot be copied:\n", name=name, as_data=is_confined)
        if "value" not in worker.last_reply:
            raise KeyError(f"There is no Python variable named {name}.")
        try:
            return value_from(worker.last_reply, is_confined)
        except Exception as error:
            raise ActionError(f"{name} cannot be loaded in this program: {error}") from error

    @asynccontextmanager
    async def _at_work(self, write: Callable[[str], None]) -> AsyncIterator[WorkerClient]:
        self._worker = self._worker or WorkerClient(self.session.family, self.session.folder("blobs"))
        worker = self._worker
        with worker.output.streaming(write):
            if not worker.alive:
                await self._start(worker)
            try:
                yield worker
            finally:
                if not worker.alive:
                    self._report_death("what this block did to them is lost")

    async def settle(self) -> None:
        if not (self._worker and self._unsaved):
            return
        key_ends = [key[-_KEY_END:] for key in self.session.secrets.keys]
        try:
            if not self._worker.alive:
                raise WorkerDiedError
            reply = await self._worker.request("save", key_ends=key_ends)
        except WorkerDiedError:
            self._report_death("what the last block did to them is lost")
            return
        if "manifest" not in reply:
            raise WorkspaceError(
                f"Cannot save the Python variables: {reply['error'].strip()}. The last good state is kept. "
                "Once the cause is gone, they are saved with the next step."
            )
        self._report_new_losses(reply["manifest"]["lost"])
        # The count tells undo that a block ran, though all that it changed may be inside a library.
        blocks = self._manifest.get("blocks", 0) + 1
        self._manifest = {**reply["manifest"], "blocks": blocks, "hash_seed": self._hash_seed}
        self._unsaved = False

    def variables(self) -> dict[str, str]:
        """Each variable's name and its type, or why it cannot be saved."""
        found = {name: entry["type"] for name, entry in self._manifest.get("variables", {}).items()}
        return found | {name: f"cannot be saved: {why}" for name, why in self._manifest.get("lost", {}).items()}

    def variable_lines(self) -> list[str]:
        return [f"{name:<20} {kind}" for name, kind in sorted(self.variables().items())]

    def status(self) -> str | None:
        saved = self._manifest.get("variables", {})
        names = [f"{name} ({entry['type']})" for name, entry in sorted(saved.items())]
        return f"Python variables: {listed(names, 60)}" if names else None

    def save_state(self) -> Any:
        return self.session.anchored(self._manifest)

    def load_state(self, state: Any) -> None:
        if self._worker:  # only a new process is sure to have nothing left of what was undone
            self._worker.stop()
        self._manifest = self.session.rebased(state)
        self._unsaved = False
        self._report_lost()

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None
        self._manifest = {}

    def _report_death(self, loss: str) -> None:
        self._unsaved = False
        self.session.tell(f"Python restarts with its last saved variables; {loss}.")
        self._report_lost()

    def _report_new_losses(self, lost: dict[str, str]) -> None:
        known = self._manifest.get("lost", {})
        new = {place: reason for place, reason in lost.items() if known.get(place) != reason}
        if new:
            self.session.tell(
                f"These cannot be saved: {_with_reasons(new)}. They work for now, but a restart or an undo ends them. "
                "All else is saved."
            )

    def _report_lost(self) -> None:
        lost = self._manifest.get("lost")
        if lost:
            self.session.tell(f"These Python variables could not be kept: {_with_reasons(lost)}.")
            self._manifest = {**self._manifest, "lost": {}}

    async def _start(self, worker: WorkerClient) -> None:
        session = self.session
        self._report_lost()
        # With the same seed, a string hashes as it did, so a stored `hash(text)` stays right.
        self._hash_seed = self._manifest.get("hash_seed") or 1 + secrets.randbelow(2**32 - 1)
        python = chosen_python(session)
        variables = activated(session.secrets.scrub(os.environ), python)
        try:
            await worker.start(
                list(python.command),
                {"PYTHONHASHSEED": str(self._hash_seed), **variables},
                session.cwd,
                hides_hash_seed="PYTHONHASHSEED" not in os.environ,
                tools={tool.name: tool.description for tool in self.tools},
                paths=[str(folder) for folder in self._import_folders()],
                figures=_FIGURES_INSIDE if session.sandbox else str(session.folder("figures")),
            )
            if self.import_code:
                await self._request(worker, "prepare", "import_code failed:\n", code=self.import_code)
            if self._manifest:
                await self._request(worker, "restore", manifest=self._manifest, cwd=str(session.cwd))
        except BaseException:
            worker.stop()  # a half-prepared worker would save its gaps over good state
            raise

    async def _request(self, worker: WorkerClient, operation: str, heading: str = "", **arguments: object) -> None:
        try:
            reply = await worker.request(operation, self._serve, **arguments)
        finally:
            cwd = worker.last_reply.get("cwd")
            if cwd and cwd != os.path.realpath(self.session.cwd):
                self.session.move_to(Path(cwd))
            add_figures(worker.last_reply)
            self.session.secrets.learn(worker.last_reply.get("environment", ()))
            for note in worker.last_reply.get("notes", ()):
                self.session.tell(note)
        if reply.get("error"):
            raise ActionError(heading + reply["error"].rstrip())

    async def _serve(self, call: WorkerMessage) -> WorkerMessage:
        """Run a tool for the worker."""
        from generalagent.interpreter.tool_calls import call_tool

        tool = self.tools.get(str(call["call"]))
        if tool is None:
            raise NonsenseError
        assert self._worker
        try:
            value = await call_tool(tool, call["arguments"], self.tools, self.session)
            return {"value": base64.b64encode(self._worker.pickled(value, tool.execute)).decode()}
        except Exception as error:
            kind = type(error)
            label = "" if kind.__module__ == "builtins" or kind is ActionError else f"{kind.__name__}: "
            return {"error": self.session.secrets.mask_keys(f"{label}{error}"), "kind": kind.__name__}


def _ignore(output: str) -> None:
    pass


def _with_reasons(lost: dict[str, str]) -> str:
    return listed([f"{place} ({reason})" for place, reason in lost.items()], 30)
