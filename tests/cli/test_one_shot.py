import json
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from generalagent import Agent
from generalagent.settings import VARIABLES, config_file
from tests.support import KEY, REPOSITORY, command, eventually, python, shell, start
from tests.support.protocols import Refusal


def fails(done, *words):
    assert (done.returncode, done.stdout) == (1, "") and "Traceback" not in done.stderr
    assert all(word in done.stderr for word in words), done.stderr


def test_stdout_carries_the_answer_alone(server, project):
    server.say("Working.\n" + python("print(17 * 23)"), "The answer.")
    done = command("-y", "multiply")
    assert (done.returncode, done.stdout) == (0, "The answer.\n") and "391" in done.stderr
    assert list(project.iterdir()) == []


def test_with_nobody_to_ask_nothing_runs(server, project):
    server.say(shell("touch x"))
    done = command("run", "go", stdin="y\n")
    assert done.returncode == 3 and "-y" in done.stderr and not (project / "x").exists()


def test_other_exit_codes(server):
    server.default = shell("true")
    assert command("--max-steps", 2, "go", env={"AUTO_RUN": "Yes"}).returncode == 4
    assert command("--nonsense").returncode == command().returncode == command("--new", "-c", "a").returncode == 2
    assert command("confg").returncode == 2 and "Usage" in command("help").stdout and len(server.requests) == 2
    server.say(shell("touch began; sleep 60"))
    running = start("-y", "go")
    eventually(Path("began").exists)
    running.send_signal(signal.SIGINT)
    running.communicate()
    assert running.returncode == 130


def test_piped_input_is_attached_in_any_encoding(server):
    server.default = "ok"
    assert command("sum up", stdin="größe\r\n".encode("utf-16")).returncode == 0
    assert server.requests[-1]["messages"][-1]["content"] == "sum up\n\ngröße"
    fails(command("go", stdin="x" * 10_000_001), "10 MB")


def test_a_workspace_resumes_and_new_leaves_it_alone(server, project):
    server.default = "ok"
    command("--workspace", "w", "remember the plum")
    command("--workspace", "w", "--new", "fresh")
    assert "plum" not in server.last and (project / "w-2").is_dir()
    command("--workspace", "w", "again")
    assert "plum" in server.last and "fresh" not in server.last
    assert "remember the plum" in command("log").stdout
    rows = json.loads(command("--workspace", "w-2", "log", "--json").stdout)
    assert [(row["role"], row["content"]) for row in rows] == [("user", "fresh"), ("assistant", "ok")]
    assert [row["first_message"] for row in json.loads(command("workspaces", "--json").stdout)] == [
        "remember the plum",
        "fresh",
    ]


def test_one_shots_share_no_history_unless_continued(server):
    server.default = "ok"
    command("plum")
    command("pear")
    assert "plum" not in server.last
    command("-c", "more")
    assert "pear" in server.last


def test_no_save_leaves_nothing(server, tmp_path):
    server.say(python("x = 1"), "ok")
    assert command("--no-save", "-y", "go").returncode == 0
    assert list(tmp_path.glob("*/*")) == []


def test_prompt_files(server, project):
    server.default = "ok"
    (project / "p").write_bytes("Be brief.\r\n".encode("utf-8-sig"))
    command("--full-prompt", "p", "hi")
    assert server.requests[-1]["messages"][0]["content"] == "Be brief."
    command("--system-prompt", "p", "hi")
    assert server.requests[-1]["messages"][0]["content"].startswith("Be brief.\n\n# How you act")


def test_the_order_of_settings(server, project):
    server.default = "ok"
    config_file().parent.mkdir(parents=True)
    config_file().write_text("OPENAI_API_MODEL=config\nTEMPERATURE=0.5")
    (project / "f").write_bytes("OPENAI_API_MODEL=file\r\n".encode("utf-16"))
    command("hi")
    command("--env-file", "f", "hi")
    command("--env-file", "f", "hi", env={"OPENAI_API_MODEL": "environment"})
    command("-m", "flag", "hi", env={"OPENAI_API_MODEL": "environment"})
    assert [request["model"] for request in server.requests] == ["config", "file", "environment", "flag"]
    assert server.requests[-1]["temperature"] == 0.5
    fails(command("hi", env={"AUTO_RUN": "maybe"}), "AUTO_RUN=maybe", "yes or no")


def test_a_strangers_env_file_is_ignored(server, project):
    (project / ".env").write_text("AUTO_RUN=y\n")
    server.say(shell("touch x"))
    done = command("go")
    assert done.returncode == 3 and done.stderr.count("--env-file") == 1 and not (project / "x").exists()


def test_the_example_env_file_has_every_setting():
    example = (REPOSITORY / ".env.example").read_text()
    assert [name for names in VARIABLES.values() for name in names if name not in example] == []


def test_model_faults_name_the_setting_and_keep_the_message(server, closed_port):
    server.say(Refusal(404, "no such model"), Refusal(401, f"Incorrect API key: {KEY}"))
    fails(command("-m", "nope", "first"), "nope", "OPENAI_API_MODEL")
    fails(done := command("-c", "second"), "OPENAI_API_KEY")
    assert KEY not in done.stderr
    fails(command("-c", "third", env={"OPENAI_API_BASE": f"http://{closed_port}"}), "Cannot reach", "OPENAI_API_BASE")
    fails(command("hi", env={"OPENAI_API_BASE": "", "OPENAI_API_KEY": ""}), "OPENAI_API_KEY", "Ollama")
    assert all(word in command("log").stdout for word in ("first", "second", "third"))


def test_locked_and_unwritable_workspaces(server, project):
    agent = Agent("w")
    fails(command("--workspace", "w", "hi"), "in use by process", "--new")
    assert command("log", "--workspace", "w").returncode == 0
    agent.close()
    (project / "file").touch()
    fails(command("--workspace", "file/w", "hi"), "Cannot write", "--workspace")


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: b"junk" * 999, lambda data: data[:5000]])
def test_a_damaged_workspace_is_never_overwritten(server, project, damage):
    server.default = "ok"
    command("--workspace", "w", "hi")
    file = project / "w/.generalagent/workspace.db"
    file.write_bytes(damaged := damage(file.read_bytes()))
    fails(command("--workspace", "w", "hi"), "damaged", "--new")
    assert file.read_bytes() == damaged


def test_a_newer_format_is_refused(server, project):
    Agent("w").close()
    with closing(sqlite3.connect(project / "w/.generalagent/workspace.db")) as db:
        db.execute("PRAGMA user_version = 99")
    fails(command("--workspace", "w", "hi"), "format 99", "Upgrade")
