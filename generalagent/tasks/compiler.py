"""Compiles a description into code: the ordinary agent loop, with an interpreter that only checks a block."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from generalagent import prompts
from generalagent.agent import Agent
from generalagent.blocks.fences import Block
from generalagent.common.masking import Secrets
from generalagent.common.masking.masks import MASK, masks_in
from generalagent.common.text import clip, listed
from generalagent.errors import ActionError
from generalagent.events.bus import Listener
from generalagent.interpreter import Interpreter, RoleInterpreter
from generalagent.interpreter.code import code_template
from generalagent.interpreter.retrieve.sources import files_of
from generalagent.llm import Model
from generalagent.messages import Message
from generalagent.settings import Settings
from generalagent.tasks import examples
from generalagent.tasks.code import TaskCode
from generalagent.tasks.errors import CompileError
from generalagent.tasks.functions import Function
from generalagent.tasks.language import Language
from generalagent.tasks.project import Project


@dataclass(frozen=True)
class NewTask:
    description: str
    source: str


@dataclass(frozen=True)
class _Assignment:
    """What the model is asked to write."""

    description: str
    name: str = ""
    once: bool = False
    previous: TaskCode | None = None
    fixes: Sequence[str] = ()
    conversation: str = ""
    unlisted_modules: Collection[str] = ()

    def prompt(self, language: Language) -> str:
        return prompts.render(
            "compile_request",
            description=self.description,
            once=self.once,
            previous=Block(language.name, self.previous.source) if self.previous else None,
            fixes=self.fixes,
            conversation=self.conversation,
        )


class Checker(Interpreter):
    """Takes the first block that passes the checks, and sends the faults of the others back to the model."""

    name = "check"
    needs_approval = False
    changes_files = False

    def __init__(
        self, language: Language, functions: Mapping[str, Function], modules: Collection[str], once: bool
    ) -> None:
        self.match_template = code_template(language.tags)
        self._language = language
        self._functions = functions
        self._modules = modules
        self._once = once
        self.accepted: str | None = None

    def parse(self, string: str) -> tuple[str, bool]:
        source = Block.parse(string).body
        faults = self._language.faults(source, self._functions, self._modules, self._once)
        masks = [MASK] if MASK in source else masks_in(source)
        if masks:
            faults.append(f"{masks[0]} stands for a key. Leave keys to the functions.")
        if faults:
            raise ActionError("\n".join(faults))
        self.accepted = source
        return "", True


class Compiler:
    def __init__(
        self, project: Project, model: Model, settings: Settings, listener: Listener = lambda event: None
    ) -> None:
        self.project = project
        self.settings = settings
        self._model = model
        self._listener = listener

    async def compile(
        self, description: str, previous: TaskCode | None = None, fixes: Sequence[str] = (), name: str = ""
    ) -> str:
        """Give source that has passed the checks. `name` keeps a task from being its own example."""
        return await self._ask(_Assignment(description, name, previous=previous, fixes=fixes))

    async def adhoc(self, description: str) -> TaskCode:
        """Give code that is to run once, with no arguments."""
        return self.project.language.code(await self._ask(_Assignment(description, once=True)))

    async def from_conversation(
        self, messages: Sequence[Message], description: str = "", unlisted_modules: Collection[str] = ()
    ) -> NewTask:
        """Turn what worked in a conversation into a task, which may also import `unlisted_modules`."""
        conversation = _transcript(messages, self._secrets())
        source = await self._ask(_Assignment(description, conversation=conversation, unlisted_modules=unlisted_modules))
        asked = [message.content for message in messages if message.role == "user" and message.kind == "message"]
        summary = self.project.language.code(source).summary
        return NewTask(description or summary or asked[-1], source)

    def _secrets(self) -> Secrets:
        secrets = self.settings.secrets()
        secrets.watch(self.project.folder)
        return secrets

    async def _ask(self, assignment: _Assignment) -> str:
        language = self.project.language
        functions = self.project.catalogue().whole()
        modules = language.dependencies(self.project, self.settings).import_names() | set(assignment.unlisted_modules)
        system = self._system_prompt(assignment, functions, modules)
        checker = Checker(language, functions, modules, assignment.once)
        repairs = self.project.options.repairs
        async with Agent(
            output_interpreters=[RoleInterpreter.literal(system, whole=True), checker],
            model=self._model,
            settings=self.settings,
            max_steps=repairs + 1,
            sandbox=False,  # nothing runs
        ) as agent:
            agent.session.secrets.watch(self.project.folder)
            result = await agent.listen(assignment.prompt(language), self._listener)
        if checker.accepted is not None:
            return checker.accepted
        if result.stop_reason == "max_steps" and result.used_tools:
            faults = result.used_tools[-1].output
            raise CompileError(f"The code still had faults after {repairs} repairs:\n{faults}")
        if result.stop_reason == "max_cost":
            raise CompileError("Stopped at the cost limit (GENERALAGENT_MAX_COST) before any code was accepted.")
        raise CompileError(f"The model wrote no code. It said: {result.text}")

    def _system_prompt(self, assignment: _Assignment, functions: Mapping[str, Function], modules: set[str]) -> str:
        data = self.project.folder / "data"
        data_files = [str(path.relative_to(data)) for path in files_of(data)]
        subject = assignment.description or assignment.conversation
        about_project = prompts.render(
            "compile_project",
            instructions=self.project.text("instructions.txt"),
            headers=[function.header for function in functions.values()],
            data=listed(data_files, 100),
            examples=examples.most_similar(self.project, subject, besides=assignment.name),
        )
        return self.project.language.compile_prompt(modules=sorted(modules), project=about_project)


def _transcript(messages: Sequence[Message], secrets: Secrets) -> str:
    paragraphs = []
    for message in messages:
        lines = [f"{message.role}: {clip(secrets.mask(message.own_text), 6000)}"]
        lines += [f"{call.name}({secrets.mask(call.arguments)})" for call in message.calls]
        paragraphs.append("\n".join(lines))
    return clip("\n\n".join(paragraphs), 60_000)
