"""A command that fails says why, and loses nothing."""

import sqlite3
from contextlib import closing

import pytest

from generalagent import Agent
from tests.support import KEY, command
from tests.support.protocols import Refusal
from tests.support.scenario import scenario

pytestmark = pytest.mark.xdist_group("cli-failures")

DAMAGES = {"emptied": lambda data: b"", "junk": lambda data: b"junk" * 999, "cut": lambda data: data[:5000]}
# For each failure, the words that its message must have.
WORDS = {
    "too much input": ["10 MB"],
    "bad setting": ["AUTO_RUN=maybe", "yes or no"],
    "bad tools file": ["bad.py, line 2: ZeroDivisionError"],
    "no such interpreter": ["named shout"],
    "unknown model": ["nope", "OPENAI_API_MODEL"],
    "wrong key": ["OPENAI_API_KEY"],
    "unreachable": ["Cannot reach", "OPENAI_API_BASE"],
    "no model": ["OPENAI_API_KEY", "Ollama"],
    "locked": ["in use by process", "--new"],
    "unwritable": ["Cannot write", "--workspace"],
    "newer format": ["format 99", "Upgrade"],
    **{damage: ["damaged", "--new"] for damage in DAMAGES},
}


@scenario
def bad_input(seen, server, project):
    (project / "bad.py").write_text("\n1 / 0")
    (project / "mine.py").write_text("def shout(): pass")
    seen.failed = {
        "too much input": command("go", stdin="x" * 10_000_001),
        "bad setting": command("hi", env={"AUTO_RUN": "maybe"}),
        "bad tools file": command("--tools", "bad.py", "go"),
        "no such interpreter": command("--interpreter", "mine.py:shout", "go"),
    }


@scenario
def bad_models(seen, server, project):
    server.say(Refusal(404, "no such model"), Refusal(401, f"Incorrect API key: {KEY}"))
    seen.failed = {
        "unknown model": command("-m", "nope", "first"),
        "wrong key": command("-c", "second"),
        "unreachable": command("-c", "third", env={"OPENAI_API_BASE": f"http://{seen.closed_port}"}),
        "no model": command("hi", env={"OPENAI_API_BASE": "", "OPENAI_API_KEY": ""}),
    }
    seen.log = command("log").stdout


@scenario
def bad_workspaces(seen, server, project):
    seen.failed = {}
    with closing(Agent("w")):
        seen.failed["locked"] = command("--workspace", "w", "hi")
        seen.log_while_locked = command("log", "--workspace", "w")
    (project / "file").touch()
    seen.failed["unwritable"] = command("--workspace", "file/w", "hi")
    with closing(sqlite3.connect(project / "w/.generalagent/workspace.db")) as database:
        database.execute("PRAGMA user_version = 99")
    seen.failed["newer format"] = command("--workspace", "w", "hi")


@scenario
def damaged_workspaces(seen, server, project):
    seen.failed = {}
    seen.before = {}
    seen.after = {}
    for name, damage in DAMAGES.items():
        command("--workspace", name, "hi")
        file = project / name / ".generalagent/workspace.db"
        seen.before[name] = damage(file.read_bytes())
        file.write_bytes(seen.before[name])
        seen.failed[name] = command("--workspace", name, "hi")
        seen.after[name] = file.read_bytes()


@pytest.fixture(scope="module")
def failed(bad_input, bad_models, bad_workspaces, damaged_workspaces):
    return bad_input.failed | bad_models.failed | bad_workspaces.failed | damaged_workspaces.failed


@pytest.mark.parametrize("failure", WORDS)
class TestEachFailure:
    def test_it_exits_with_1(self, failed, failure):
        assert failed[failure].returncode == 1

    def test_stdout_stays_empty(self, failed, failure):
        assert failed[failure].stdout == ""

    def test_there_is_no_traceback(self, failed, failure):
        assert "Traceback" not in failed[failure].stderr

    def test_the_message_names_the_cause_or_the_cure(self, failed, failure):
        message = failed[failure].stderr
        assert [word for word in WORDS[failure] if word not in message] == [], message


def test_a_key_that_the_provider_repeats_is_masked(bad_models):
    assert KEY not in bad_models.failed["wrong key"].stderr


@pytest.mark.parametrize("message", ["first", "second", "third"])
def test_a_message_is_kept_when_the_model_fails(bad_models, message):
    assert message in bad_models.log


def test_log_reads_a_workspace_that_is_in_use(bad_workspaces):
    assert bad_workspaces.log_while_locked.returncode == 0


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_workspace_is_never_overwritten(damaged_workspaces, damage):
    assert damaged_workspaces.after[damage] == damaged_workspaces.before[damage]
