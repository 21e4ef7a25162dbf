"""Which workspace, prompt and settings a one-shot gets from its options."""

import json

import pytest

from generalagent.settings import VARIABLES, config_file
from tests.support import REPOSITORY, command, python, shell
from tests.support.scenario import scenario

pytestmark = pytest.mark.xdist_group("cli-launch")


@scenario
def named_workspace(seen, server, project):
    command("--workspace", "w", "remember the plum")
    command("--workspace", "w", "--new", "fresh")
    seen.new_request = server.last
    command("--workspace", "w", "again")
    seen.resumed_request = server.last
    seen.log = command("log").stdout
    seen.new_log = json.loads(command("--workspace", "w-2", "log", "--json").stdout)
    seen.listed = json.loads(command("workspaces", "--json").stdout)


def test_new_starts_with_no_history(named_workspace):
    assert "plum" not in named_workspace.new_request


def test_new_goes_beside_the_named_workspace(named_workspace):
    assert (named_workspace.project / "w-2").is_dir()


def test_a_named_workspace_is_resumed(named_workspace):
    assert "plum" in named_workspace.resumed_request


def test_new_leaves_the_named_workspace_alone(named_workspace):
    assert "fresh" not in named_workspace.resumed_request


def test_log_shows_the_latest_workspace(named_workspace):
    assert "remember the plum" in named_workspace.log


def test_log_as_json_has_each_message(named_workspace):
    messages = [(row["role"], row["content"]) for row in named_workspace.new_log]
    assert messages == [("user", "fresh"), ("assistant", "Fine.")]


def test_workspaces_are_listed_latest_first(named_workspace):
    assert [row["first_message"] for row in named_workspace.listed] == ["remember the plum", "fresh"]


@scenario
def one_shots(seen, server, project):
    command("plum")
    command("pear")
    seen.second = server.last
    command("-c", "more")
    seen.continued = server.last


def test_one_shots_share_no_history(one_shots):
    assert "plum" not in one_shots.second


def test_continue_resumes_the_latest_one_shot(one_shots):
    assert "pear" in one_shots.continued


@scenario
def no_save(seen, server, project):
    server.say(python("x = 1"), "ok")
    seen.done = command("--no-save", "-y", "go")


def test_a_turn_works_with_no_save(no_save):
    assert no_save.done.returncode == 0


def test_no_save_leaves_nothing(no_save):
    assert list(no_save.project.parent.glob("*/*")) == []


def system_prompt_with(flag, server, project):
    server.default = "ok"
    (project / "p").write_bytes("Be brief.\r\n".encode("utf-8-sig"))
    command(flag, "p", "hi")
    return server.requests[-1]["messages"][0]["content"]


def test_full_prompt_replaces_the_whole_prompt(server, project):
    assert system_prompt_with("--full-prompt", server, project) == "Be brief."


def test_system_prompt_replaces_only_the_role(server, project):
    assert system_prompt_with("--system-prompt", server, project).startswith("Be brief.\n\n# How you act")


@scenario
def layers(seen, server, project):
    config_file().parent.mkdir(parents=True)
    config_file().write_text("OPENAI_API_MODEL=config\nTEMPERATURE=0.5")
    (project / "f").write_bytes("OPENAI_API_MODEL=file\r\n".encode("utf-16"))
    command("hi")
    command("--env-file", "f", "hi")
    command("--env-file", "f", "hi", env={"OPENAI_API_MODEL": "environment"})
    command("-m", "flag", "hi", env={"OPENAI_API_MODEL": "environment"})


def test_each_layer_of_settings_beats_the_one_before(layers):
    assert [request["model"] for request in layers.server.requests] == ["config", "file", "environment", "flag"]


def test_a_setting_that_only_the_config_has_still_counts(layers):
    assert layers.server.requests[-1]["temperature"] == 0.5


@scenario
def strangers_env(seen, server, project):
    (project / ".env").write_text("AUTO_RUN=y\n")
    server.say(shell("touch x"))
    seen.done = command("go")


def test_a_strangers_env_file_cannot_approve(strangers_env):
    assert strangers_env.done.returncode == 3


def test_a_strangers_env_file_lets_nothing_run(strangers_env):
    assert not (strangers_env.project / "x").exists()


def test_an_ignored_env_file_is_mentioned_once(strangers_env):
    assert strangers_env.done.stderr.count("--env-file") == 1


def test_the_example_env_file_has_every_setting():
    example = (REPOSITORY / ".env.example").read_text()
    assert [name for names in VARIABLES.values() for name in names if name not in example] == []
