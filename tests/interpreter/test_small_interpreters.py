from dataclasses import replace

from generalagent.settings import Settings
from tests.support import act, alive, make_agent, pid_in, sent, turn

SCRIPT = '```applescript\ndisplay dialog "it\'s $HOME"\n```'


def test_a_question_ends_the_turn_and_survives_a_restart(tmp_path, reopen):
    agent = make_agent(tmp_path / "w", approve=lambda action: False)
    assert turn(agent, "One thing.\n```ask\nWhich fruit?\n```").text == "Which fruit?"
    agent = reopen(agent)
    turn(agent, "ok", text="Plum.")
    assert sent(agent).endswith("Which fruit?\nPlum.")


def test_applescript_gets_the_script_on_stdin(agent, osascript):
    assert act(agent, SCRIPT) == 'osascript got display dialog "it\'s $HOME"'


def test_applescript_is_not_offered_without_osascript(agent, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert turn(agent, SCRIPT).used_tools == [] and "applescript" not in agent.model.requests[0].system


def test_a_denied_permission_is_explained_in_any_language(agent, osascript):
    osascript.write_text("#!/bin/sh\necho '0:9: execution error: Keine Berechtigung. (-1743)' >&2; exit 1\n")
    assert "Privacy & Security > Automation" in act(agent, SCRIPT)


def test_applescript_has_a_time_limit(osascript):
    osascript.write_text("#!/bin/sh\necho $$ > pid; exec sleep 60\n")
    assert "time limit" in act(make_agent(settings=replace(Settings(), timeout=1)), SCRIPT)
    assert not alive(pid_in("pid"))


def test_agents_md_joins_the_prompt_as_text(project):
    (project / "AGENTS.md").write_bytes("Use {{ tabs }}.\r\n".encode("utf-16"))
    turn(agent := make_agent(), "ok")
    assert agent.model.requests[0].system.endswith("Use {{ tabs }}.")


def test_agents_md_cannot_link_out_of_the_project(project):
    (project.parent / "diary").write_text("my secret")
    (project / "AGENTS.md").symlink_to("../diary")
    turn(agent := make_agent(), "ok")
    assert "my secret" not in sent(agent)
