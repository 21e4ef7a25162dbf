from generalagent.settings import Settings
from tests.support import act, alive, make_agent, pid_in, turn

SCRIPT = '```applescript\ndisplay dialog "it\'s $HOME"\n```'


def test_applescript_gets_the_script_on_stdin(agent, osascript):
    assert act(agent, SCRIPT) == 'osascript got display dialog "it\'s $HOME"'


def test_a_block_is_no_action_without_osascript(agent, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert turn(agent, SCRIPT).used_tools == []


def test_the_prompt_does_not_offer_applescript_without_osascript(agent, monkeypatch):
    monkeypatch.setenv("PATH", "")
    turn(agent, "ok")
    assert "applescript" not in agent.model.requests[0].system


def test_a_denied_permission_is_explained_in_any_language(agent, osascript):
    osascript.write_text("#!/bin/sh\necho '0:9: execution error: Keine Berechtigung. (-1743)' >&2; exit 1\n")
    assert "Privacy & Security > Automation" in act(agent, SCRIPT)


def test_a_script_is_ended_at_the_time_limit(osascript):
    osascript.write_text("#!/bin/sh\necho $$ > pid; exec sleep 60\n")
    agent = make_agent(settings=Settings(timeout=1))
    assert "time limit" in act(agent, SCRIPT)
    assert not alive(pid_in("pid"))
