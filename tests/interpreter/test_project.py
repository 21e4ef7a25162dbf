from generalagent.events import Notice
from tests.support import make_agent, sent, turn


def test_agents_md_joins_the_prompt_as_text(project):
    (project / "AGENTS.md").write_bytes("Use {{ tabs }}.\r\n".encode("utf-16"))
    agent = make_agent()
    turn(agent, "ok")
    assert agent.model.requests[0].system.endswith("Use {{ tabs }}.")


def test_agents_md_cannot_link_out_of_the_project(project):
    (project.parent / "diary").write_text("my secret")
    (project / "AGENTS.md").symlink_to("../diary")
    agent = make_agent()
    turn(agent, "ok")
    assert "my secret" not in sent(agent)


def test_claude_md_counts_where_there_is_no_agents_md(project):
    (project / "CLAUDE.md").write_text("Use tabs.")
    agent = make_agent()
    turn(agent, "ok")
    assert agent.model.requests[0].system.endswith("(CLAUDE.md)\nUse tabs.")


def test_agents_md_comes_before_claude_md(project):
    (project / "AGENTS.md").write_text("Use spaces.")
    (project / "CLAUDE.md").write_text("Use tabs.")
    agent = make_agent()
    turn(agent, "ok")
    assert "Use tabs." not in sent(agent)


def test_a_guessed_encoding_is_named_to_the_model(project):
    (project / "AGENTS.md").write_bytes("Réponds en français.".encode("cp1252"))
    agent = make_agent()
    turn(agent, "ok")
    assert "read as cp1252, which is a guess" in agent.model.requests[0].system


def test_a_guessed_encoding_is_named_to_the_user(project):
    (project / "AGENTS.md").write_bytes("Réponds en français.".encode("cp1252"))
    agent = make_agent()
    events = []
    agent.session.bus.emit = events.append
    turn(agent, "ok")
    assert "which is a guess" in next(event.text for event in events if isinstance(event, Notice))
