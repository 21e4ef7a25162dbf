import asyncio

import pytest

from generalagent.approval import Decision, later
from generalagent.errors import NotPendingError
from generalagent.testing import ScriptedModel, tool_call
from generalagent.tools import Tool
from tests.support import act, make_agent, python, sent, shell, turn


def waiting(*replies, **options):
    """An agent in a new life, after an earlier one stopped at a question."""
    with make_agent("w", approve=later, **options) as agent:
        turn(agent, *replies)
    return make_agent("w", approve=later, model=ScriptedModel(["Done."]), **options)


def pending(agent):
    return asyncio.run(agent.pending())


def decide(agent, answer, **options):
    return asyncio.run(agent.decide(pending(agent).id, answer, **options))


def test_an_action_waits_over_a_restart():
    assert pending(waiting(shell("touch a"))).preview.strip() == "touch a"


def test_a_yes_runs_it(project):
    decide(waiting(shell("touch a")), True)
    assert (project / "a").exists()


def test_the_model_sees_only_the_real_result():
    agent = waiting(shell("echo hello"))
    decide(agent, True)
    assert [message.content for message in agent.model.requests[-1].messages[2:]] == ["hello"]


def test_a_no_reaches_the_model_with_its_reason():
    agent = waiting(shell("touch a"))
    decide(agent, "not there")
    assert "They said: not there" in sent(agent)


def test_an_edit_runs_in_its_place(project):
    decide(waiting(shell("touch a")), Decision(True, edited=shell("touch b")))
    assert [name for name in "ab" if (project / name).exists()] == ["b"]


def test_the_next_action_of_the_reply_waits_in_turn():
    agent = waiting(shell("touch a") + "\n" + shell("touch b"))
    decide(agent, True)
    assert "touch b" in pending(agent).text


def test_one_answer_can_hold_for_all(project):
    decide(waiting(shell("touch a") + "\n" + shell("touch b")), Decision(True, for_all=True))
    assert (project / "b").exists()


def test_a_second_click_does_not_approve_the_next_action():
    agent = waiting(shell("echo >> a") + "\n" + shell("echo >> a"))
    action = pending(agent)
    asyncio.run(agent.decide(action.id, True))
    with pytest.raises(NotPendingError):
        asyncio.run(agent.decide(action.id, True))


def test_a_yes_does_not_hold_for_a_diff_that_has_changed(project):
    (project / "a.txt").write_text("old\n")
    agent = waiting("```file write a.txt\nnew\n```")
    action = pending(agent)
    (project / "a.txt").write_text("the user's\n")
    with pytest.raises(NotPendingError):
        asyncio.run(agent.decide(action.id, True))


def test_a_new_message_ends_the_wait():
    agent = waiting(shell("touch a"))
    turn(agent, "Fine.")
    assert pending(agent) is None


def test_a_native_call_can_wait():
    tools = [Tool("double", execute=lambda number: int(number) * 2, needs_approval=True)]
    result = decide(waiting([tool_call("double", number=4)], tools=tools), True)
    assert result.used_tools[0].output == "8"


def test_it_runs_with_the_live_variables():
    with make_agent("w") as agent:
        act(agent, python("x = 41"))
    assert decide(waiting(python("print(x + 1)")), True).used_tools[0].output.strip() == "42"


def test_one_undo_takes_back_the_whole_turn(project):
    agent = waiting(shell("touch a"))
    decide(agent, True)
    asyncio.run(agent.undo())
    assert (agent.messages, (project / "a").exists()) == ([], False)


def test_a_plain_block_that_runs_ends_its_reply():
    agent = waiting("```bash\necho 1\n```\nIt prints 2.")
    decide(agent, True)
    assert "It prints 2" not in sent(agent)


def test_the_answer_can_be_typed():
    agent = waiting(shell("true"))
    agent.model.replies = ["7"]
    assert decide(agent, True, output=int).value == 7


def test_with_nobody_to_ask_run_says_so(capsys, monkeypatch):
    monkeypatch.setattr("generalagent.approval.tty.has_terminal", lambda: False)
    make_agent(auto_run=False, model=ScriptedModel([shell("true")])).run_sync("go", None)
    assert "nobody to ask" in capsys.readouterr().err
