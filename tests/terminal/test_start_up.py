"""What the chat has not loaded when it shows its first prompt."""

import re
import sys

from tests.support.scenario import scenario
from tests.support.terminal import Terminal

HEAVY = [
    "openai",
    "anthropic",
    "genai_prices",
    "pydantic",
    "rich.console",
    "generalagent.blocks.scanner",
    "generalagent.cli.subcommands",
    "generalagent.events.steps",
    "generalagent.frontend.attachments",
    "generalagent.interpreter.file.command",
    "generalagent.interpreter.outline",
    "generalagent.llm.allowance",
    "generalagent.llm.anthropic",
    "generalagent.llm.chat",
    "generalagent.llm.local",
    "generalagent.llm.ollama",
    "generalagent.llm.prices",
    "generalagent.loop.context_window",
    "generalagent.loop.invocation",
    "generalagent.loop.metering",
    "generalagent.loop.reply",
    "generalagent.loop.turn",
    "generalagent.runtime.bash_state",
    "generalagent.runtime.pty",
    "generalagent.terminal.commands",
    "generalagent.terminal.screen",
]


@scenario
def start(seen, server, project):
    with Terminal(program=[sys.executable, "-X", "importtime", "-m", "generalagent"]) as chat:
        before, _ = chat.wait_raw("0 tokens").raw.split("0 tokens", 1)
    seen.loaded = set(re.findall(r"\| +([\w.]+)\r?\n", before))


def test_the_list_of_loaded_modules_is_read(start):
    assert "generalagent.terminal.chat" in start.loaded


def test_nothing_heavy_is_loaded_before_the_first_prompt(start):
    assert start.loaded.intersection(HEAVY) == set()
