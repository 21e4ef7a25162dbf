"""The command as other programs use it: JSON, extensions and completion."""

import dataclasses
import json
import os
import re
import subprocess

import pytest

from generalagent import events
from tests.support import COMMAND, REPOSITORY, command, python
from tests.support.protocols import Refusal
from tests.support.scenario import scenario

pytestmark = pytest.mark.xdist_group("cli-scripting")

EXTENSION = '''
from os.path import join
from generalagent.interpreter import Interpreter

def shout(text: str) -> str:
    """Say it loudly."""
    return text.upper()

class Reverse(Interpreter):
    match_template = r"<reverse>(.*?)</reverse>"
    def parse(self, string):
        return string[9:-10][::-1], False
'''


@scenario
def as_json(seen, server, project):
    server.say(python("print('é')"), "Done.")
    seen.events = [json.loads(line) for line in command("--json", "-y", "go").stdout.splitlines()]
    server.default = Refusal(400, "no")
    seen.failed = command("--json", "go")


def test_json_begins_with_the_turns_start(as_json):
    assert as_json.events[0]["type"] == "turn_started"


def test_json_ends_with_the_turns_end(as_json):
    assert as_json.events[-1]["type"] == "turn_finished"


def test_the_last_event_has_the_answer(as_json):
    assert as_json.events[-1]["result"]["text"] == "Done."


def test_the_last_event_has_each_actions_output(as_json):
    assert as_json.events[-1]["result"]["used_tools"][0]["output"] == "é\n"


def test_a_failure_with_json_exits_with_1(as_json):
    assert as_json.failed.returncode == 1


def test_a_failure_is_the_last_event(as_json):
    last_line = as_json.failed.stdout.splitlines()[-1]
    assert json.loads(last_line)["stage"] == "llm"


@pytest.mark.parametrize("kind", events.Event.__subclasses__())
def test_every_event_and_field_is_documented(kind):
    page = (REPOSITORY / "docs/terminal.md").read_text()
    row = re.search(rf"\n\| `{kind.type}` \|(.*)", page)[1]
    assert [field.name for field in dataclasses.fields(kind) if f"`{field.name}`" not in row] == []


@scenario
def extended(seen, server, project):
    (project / "mine.py").write_text(EXTENSION)
    server.say(python("shout('plum')"), "<reverse>pear</reverse>", "Done.")
    seen.shown = command("-y", "--tools", "mine.py", "--interpreter", "mine.py:Reverse", "go").stderr


def test_a_files_function_can_be_called(extended):
    assert "PLUM" in extended.shown


def test_a_files_interpreter_runs(extended):
    assert "raep" in extended.shown


def test_a_files_function_is_described_to_the_model(extended):
    assert "Say it loudly." in extended.server.last


def test_what_a_file_imports_is_not_offered(extended):
    assert "join(" not in extended.server.last


@pytest.mark.parametrize(
    ("typed", "offered"), [("und", "undo"), ("--works", "--workspace"), ("--provider oll", "ollama")]
)
def test_bash_completion(typed, offered):
    script = f"""eval "$(generalagent completion bash)"; COMP_WORDS=(generalagent {typed})
    COMP_CWORD={len(typed.split())}; _generalagent_completion generalagent; echo "${{COMPREPLY[@]}}" """
    path = f"{os.path.dirname(COMMAND[0])}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.stdout.split() == [offered]
