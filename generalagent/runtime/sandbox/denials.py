"""Tells the model, when an action's output shows that the sandbox was in its way, what was denied and how to ask."""

import os
import re
from pathlib import Path

from generalagent import prompts
from generalagent.runtime.sandbox.sandbox import Sandbox

_REFUSAL = re.compile(r"Read-only file system|Device or resource busy|Invalid cross-device link")
_ABSENCE = re.compile(r"No such file or directory|Permission denied|Cannot connect to")
_PATH = re.compile(r"""(?<![\w.])/[^\s'"`:,()‘’]+""")
_MOST_LINES = 20  # that are looked at


def advice_on(output: str, sandbox: Sandbox) -> str:
    about_hosts = [f"[{text}]" for text in sandbox.network.take_denials() if text not in output]
    return "\n".join(filter(None, [_about_files(output, sandbox), *about_hosts]))


def _about_files(output: str, sandbox: Sandbox) -> str:
    lines = [line for line in output.splitlines() if _REFUSAL.search(line) or _ABSENCE.search(line)]
    for line in lines[:_MOST_LINES]:
        if _REFUSAL.search(line):
            return denial(f"a write ({line.strip()[:200]})")
        for path in _PATH.findall(line):
            if "\0" not in path and os.path.lexists(path) and sandbox.access(Path(path)) == "hidden":
                return denial(f"access to {path}")
    return ""


def denial(what: str) -> str:
    return prompts.plain("denied", what=what)
