"""Runs the tools that a Python block calls. They run in the agent's process, so from the sandbox they ask first."""

from typing import Any

from generalagent.approval.gate import Action
from generalagent.errors import ActionError, NobodyToAskError
from generalagent.interpreter.session import Session
from generalagent.runtime import inline
from generalagent.runtime.tool_arguments import ArgumentReader
from generalagent.tools.pictures import with_pictures_shown
from generalagent.tools.tool import Tool, Tools


async def call_tool(tool: Tool, form: Any, tools: Tools, session: Session) -> Any:
    """`form` is the arguments as the worker wrote them."""
    arguments, keywords = ArgumentReader([each.execute for each in tools]).read(form)
    if session.sandbox and not tool.keeps_to_sandbox:
        shown = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in keywords.items())]
        async with session.sandbox.network.questions.alone():
            await _ask(tool, session.secrets.mask_keys(f"{tool.name}({', '.join(shown)})"), session)
    value = await tool.call(*arguments, **keywords)
    value = with_pictures_shown(value, keeps_pillows=True)  # the block can work on those, or show them itself
    return session.secrets.mask_keys(value) if isinstance(value, str) else value


async def _ask(tool: Tool, call: str, session: Session) -> None:
    question = f"The block calls {tool.name}, which runs outside the sandbox. Run it?"
    action = Action(tool.name, call, call, language="python", is_tool=True, question=question)
    try:
        with inline.clock_stopped():
            decision = await session.decide(action)
    except NobodyToAskError:
        raise ActionError(f"{tool.name} runs outside the sandbox, and nobody is there to approve that.") from None
    if decision.edited is not None:
        raise ActionError(f"{tool.name} did not run. The user wants this in its place: {decision.edited}")
    if not decision.approved:
        reason = f" They said: {decision.reason}" if decision.reason else ""
        raise ActionError(f"The user declined, so {tool.name} did not run.{reason}")
