import json
import os
import re
import subprocess

import pytest

from generalagent import events
from tests.support import COMMAND, REPOSITORY, command, python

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


def test_json_is_one_event_a_line(server):
    server.say(python("print('é')"), "Done.")
    lines = [json.loads(line) for line in command("--json", "-y", "go").stdout.splitlines()]
    assert (lines[0]["type"], lines[-1]["type"]) == ("turn_started", "turn_finished")
    assert lines[-1]["result"]["used_tools"][0]["output"] == "é\n" and lines[-1]["result"]["text"] == "Done."
    failed = command("--json", "go")
    assert failed.returncode == 1 and json.loads(failed.stdout.splitlines()[-1])["stage"] == "llm"


def test_every_event_and_field_is_documented():
    page = (REPOSITORY / "docs/terminal.md").read_text()
    for kind in events.Event.__subclasses__():
        row = re.search(rf"\n\| `{kind.type}` \|(.*)", page)[1]
        assert all(f"`{field}`" in row for field in kind.__dataclass_fields__ if field != "type"), kind


def test_a_short_file_extends_the_command(server, project):
    (project / "mine.py").write_text(EXTENSION)
    server.say(python("shout('plum')"), "<reverse>pear</reverse>", "Done.")
    done = command("-y", "--tools", "mine.py", "--interpreter", "mine.py:Reverse", "go")
    assert "PLUM" in done.stderr and "raep" in done.stderr and "Say it loudly." in server.last
    assert "join(" not in server.last


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--tools", "bad.py"], "bad.py, line 2: ZeroDivisionError"), (["--interpreter", "mine.py:shout"], "named shout")],
)
def test_a_bad_extension_is_named(server, project, arguments, words):
    (project / "mine.py").write_text(EXTENSION)
    (project / "bad.py").write_text("\n1 / 0")
    done = command(*arguments, "go")
    assert done.returncode == 1 and words in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("typed", "offered"), [("und", "undo"), ("--works", "--workspace"), ("--provider oll", "ollama")]
)
def test_bash_completion(typed, offered):
    script = f"""eval "$(generalagent completion bash)"; COMP_WORDS=(generalagent {typed})
    COMP_CWORD={len(typed.split())}; _generalagent_completion generalagent; echo "${{COMPREPLY[@]}}" """
    path = f"{os.path.dirname(COMMAND[0])}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.stdout.split() == [offered]


def test_an_extension_can_still_use_the_sdks_types(server, project):
    source = "import openai\nfrom openai.types import Model\n"
    source += "def kind():\n    return openai.types.responses.Response.__name__ + Model.__name__"
    (project / "mine.py").write_text(source)
    server.say(python("kind()"), "Done.")
    assert "ResponseModel" in command("-y", "--tools", "mine.py", "go").stderr
