"""Compiles a description into code: the ordinary agent loop, with an interpreter that only checks a block."""

import ast
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from generalagent import prompts
from generalagent.agent import Agent
from generalagent.blocks.fences import PYTHON_TAGS, Block, template_for
from generalagent.common.masking import MASK
from generalagent.common.text import clip, listed
from generalagent.errors import ActionError, AgentError
from generalagent.events.bus import Listener
from generalagent.interpreter import Interpreter, RoleInterpreter
from generalagent.interpreter.retrieve.sources import files_of
from generalagent.interpreter.retrieve.terms import indexed
from generalagent.llm import Model
from generalagent.messages import Message
from generalagent.settings import Settings
from generalagent.tasks import checks
from generalagent.tasks.code import Code
from generalagent.tasks.errors import CompileError
from generalagent.tasks.modules import Modules
from generalagent.tasks.parameters import TYPES
from generalagent.tasks.project import Project


class Checker(Interpreter):
    name = "check"
    match_template = template_for("|".join(PYTHON_TAGS))
    needs_approval = False
    changes_files = False

    def __init__(self, faults: Callable[[str], list[str]]) -> None:
        self._faults = faults
        self.accepted: str | None = None

    def parse(self, string: str) -> tuple[str, bool]:
        source = Block.parse(string).body
        if found := self._faults(source) + [f"{MASK} stands for a key. Leave keys to the functions."] * (
            MASK in source
        ):
            raise ActionError("\n".join(found))
        self.accepted = source
        return "", True


class Compiler:
    def __init__(
        self, project: Project, model: Model, settings: Settings, listener: Listener = lambda event: None
    ) -> None:
        self.project, self._model, self.settings, self._listener = project, model, settings, listener

    async def compile(
        self, description: str, previous: Code | None = None, fixes: Sequence[str] = (), name: str = ""
    ) -> str:
        """Source that has passed the checks. `name` keeps a task from being its own example."""
        return await self._ask(description, name, previous=previous and Block("python", previous.source), fixes=fixes)

    async def adhoc(self, description: str) -> Code:
        return Code(await self._ask(description, once=True))

    async def from_conversation(self, messages: Sequence[Message], description: str = "") -> tuple[str, str]:
        """The description and the source."""
        lines = [
            f"{message.role}: {clip(message.text, 6000)}" + "".join(f"\n{c.name}({c.arguments})" for c in message.calls)
            for message in messages
        ]
        source = await self._ask(description, conversation=clip("\n\n".join(lines), 60_000))
        asked = [message.content for message in messages if (message.role, message.kind) == ("user", "message")]
        return description or ast.get_docstring(Code(source).run) or asked[-1], source

    async def _ask(self, description: str, name: str = "", once: bool = False, **details: object) -> str:
        project = self.project
        functions, modules = project.catalogue().whole(), Modules(project).import_names()
        data = project.folder / "data"
        system = prompts.render(
            "compile",
            types=TYPES,
            modules=sorted(modules),
            instructions=project.text("instructions.txt"),
            headers=[function.header for function in functions.values()],
            data=listed([str(path.relative_to(data)) for path in files_of(data)], 100),
            examples=self._examples(description or str(details.get("conversation")), name),
        )
        blank = {"conversation": "", "previous": None, "fixes": ()}
        request = prompts.render("compile_request", description=description, once=once, **blank | details)
        checker = Checker(partial(checks.faults, functions=functions, modules=modules, once=once))
        async with Agent(
            output_interpreters=[RoleInterpreter.literal(system, whole=True), checker],
            model=self._model,
            settings=self.settings,
            max_steps=project.options.repairs + 1,
        ) as agent:
            result = await agent.listen(request, self._listener)
        if checker.accepted is not None:
            return checker.accepted
        if result.stop_reason == "max_steps" and result.used_tools:
            raise CompileError(
                f"The code still had faults after {project.options.repairs} repairs:\n{result.used_tools[-1].output}"
            )
        raise CompileError(f"The model wrote no code. It said: {result.text}")

    def _examples(self, description: str, besides: str) -> list[tuple[str, Block]]:
        """The compiled tasks that share the most words, rare ones counting for more."""
        project, found = self.project, {}
        for name in project.pinned_examples() or project.names():
            try:
                if name != besides and not project.why_stale(name):
                    found[name] = (project.description(name), Block("python", project.runnable(name).source))
            except AgentError:  # one broken task is no example, and no reason to stop
                continue
        words = {name: _words(text) for name, (text, _) in found.items()}
        uses, wanted = Counter(word for each in words.values() for word in each), _words(description)

        def likeness(name: str) -> float:
            return sum(1 / uses[word] for word in words[name] & wanted) / math.sqrt(len(words[name]) + 1)

        return [found[name] for name in sorted(found, key=likeness, reverse=True)[: project.options.examples]]


def _words(text: str) -> set[str]:
    return {word[:6] for word in re.findall(r"\w+", indexed(text.lower()))}
