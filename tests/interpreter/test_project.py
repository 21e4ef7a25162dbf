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
