"""Builds the agent that the options describe, and starts a chat or a one-shot with it."""

import asyncio
import gc
import os
import select
import stat
import sys
from pathlib import Path
from typing import Any

import click

from generalagent.agent import Agent
from generalagent.cli.options import confirm, load_settings, say
from generalagent.errors import AgentError
from generalagent.events import Result
from generalagent.files import decode, read_text
from generalagent.interpreter import RoleInterpreter
from generalagent.interpreter.defaults import built_in
from generalagent.llm import choose_model
from generalagent.printing import Printer, to_stdout
from generalagent.terminal.interrupts import interrupting
from generalagent.text import printable
from generalagent.workspace import registry

_EXIT_CODES = {"needs_approval": 3, "max_steps": 4, "interrupted": 130}
_WAYS = {"--workspace": "workspace", "--new": "new", "--continue": "latest", "--no-save": "no_save"}
_MOST_PIPED = 10_000_000


def start(prompt: str, options: dict[str, Any]) -> int:
    piped = _piped_input(has_prompt=bool(prompt))
    is_chat = not prompt and sys.stdin is not None and sys.stdin.isatty()
    if not (is_chat or prompt or piped):
        raise click.UsageError("There is no prompt and no terminal. Give a PROMPT, or pipe one in.")
    settings = load_settings(options)
    model = choose_model(settings, options["model"])
    inputs, outputs = built_in(settings)
    if path := options["full_prompt"] or options["system_prompt"]:
        outputs.append(RoleInterpreter(read_text(path), whole=bool(options["full_prompt"])))
    directory = _choose_workspace(options, is_chat)
    agent = Agent(
        directory,
        input_interpreters=inputs,
        output_interpreters=outputs,
        model=model,
        settings=settings,
        max_steps=options["max_steps"],
        trust=options["trust"],
    )
    try:
        offer_trust(agent)
        if agent.workspace.directory:
            registry.remember(agent.workspace.directory, agent.workspace.root, is_chat)
        model.warm_up()
        gc.freeze()
        gc.enable()
        if is_chat:
            from generalagent.terminal.chat import chat

            asyncio.run(chat(agent))
            return 0
        return _EXIT_CODES.get(asyncio.run(_one_shot(agent, prompt, piped)).stop_reason, 0)
    finally:
        agent.close()


def offer_trust(agent: Agent) -> None:
    question = f"{agent.workspace.directory} was saved by someone else. Loading its state can run their code. Trust it?"
    if not agent.workspace.trusted and confirm(question):
        agent.trust()


def _choose_workspace(options: dict[str, Any], is_chat: bool) -> Path | None:
    chosen = [flag for flag, name in _WAYS.items() if options[name]]
    if len(chosen) > 1 and chosen != ["--workspace", "--new"]:
        raise click.UsageError(f"{chosen[0]} and {chosen[1]} cannot be used together.")
    if options["no_save"]:
        return None
    given: Path | None = options["workspace"] and options["workspace"].resolve()
    if options["new"] and (given or is_chat):
        fresh = registry.fresh_beside(given or Path.cwd() / registry.DEFAULT)
        say(f"New workspace: {fresh}")
        return fresh
    if options["latest"]:
        return registry.latest_here()
    if given:
        return given
    return registry.chat_here() if is_chat else registry.fresh_for_one_shot()


def _piped_input(has_prompt: bool) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    # A socket is what ssh and many job runners leave on stdin, open and silent for ever.
    is_socket = stat.S_ISSOCK(os.fstat(0).st_mode)
    if has_prompt and not select.select([0], [], [], 0.2 if is_socket else 2)[0]:
        if is_socket:
            return ""
        say("Waiting for piped input. If there is none, add </dev/null.")
    data = sys.stdin.buffer.read(_MOST_PIPED + 1)
    if len(data) > _MOST_PIPED:
        raise AgentError(f"Piped input is limited to {_MOST_PIPED // 10**6} MB. Save it to a file and name that.")
    try:
        return decode(data)[0].replace("\r\n", "\n").strip("\n") if data else ""
    except ValueError as error:
        raise AgentError(f"Cannot use the piped input: {error}. Save it to a file and name that.") from error


async def _one_shot(agent: Agent, prompt: str, piped: str) -> Result:
    def to_stderr(text: str | None) -> None:
        print(printable(text or ""), end="", file=sys.stderr, flush=True)

    with interrupting(agent):
        result = await agent.listen(prompt, Printer(to_stdout if sys.stdout.isatty() else to_stderr), attached=piped)
    if result.stop_reason == "needs_approval":
        say("That action needs approval, and there is no terminal to ask on. Nothing ran. To allow it, pass -y.")
    elif result.stop_reason == "max_steps":
        say("Stopped at the step limit (--max-steps)." + (" Carry on with -c." if agent.workspace.directory else ""))
    elif not sys.stdout.isatty() and result.stop_reason != "interrupted":
        print(result.text)
    return result
