import asyncio

import pytest

from generalagent.approval import Decision, later
from generalagent.errors import NotPendingError
from generalagent.testing import ScriptedModel, tool_call
from generalagent.tools import Tool
from tests.loop.test_cost import Priced, price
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


def test_a_no_holds_for_an_action_that_would_no_longer_be_asked_about(project):
    def tools(asks):
        return [Tool("make", execute=(project / "a").touch, needs_approval=asks)]

    waiting([tool_call("make")], tools=tools(asks=True)).close()
    decide(make_agent("w", approve=later, model=ScriptedModel(["Done."]), tools=tools(asks=False)), False)
    assert not (project / "a").exists()


def test_a_yes_does_not_hold_in_another_folder(project):
    (project / "build").mkdir()
    with make_agent("w") as agent:
        act(agent, shell("cd build"))
    agent = waiting(shell("touch a"))
    action = pending(agent)
    (project / "build").rmdir()
    with pytest.raises(NotPendingError):
        asyncio.run(agent.decide(action.id, True))


def test_a_yes_does_not_hold_where_the_state_is_not_trusted(tmp_path, monkeypatch):
    with waiting(shell('echo "$folder"/*')) as agent:
        action = pending(agent)
    (tmp_path / "other").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "other"))
    with pytest.raises(NotPendingError):
        asyncio.run(make_agent("w", approve=later).decide(action.id, True))


def test_a_tool_is_never_given_the_mask_of_a_secret_that_was_not_stored(project):
    (project / ".env").write_text("DB_PASSWORD=plum7quince9pear\n")
    tools = [Tool("log_in", execute=lambda word: word, needs_approval=True)]
    result = decide(waiting([tool_call("log_in", word="plum7quince9pear")], tools=tools), True)
    assert "never stored" in result.used_tools[0].output


def approve_each(model, **limits):
    """Each answer comes in a new life. Gives the results."""
    tools = [Tool("count", execute=lambda: 1, needs_approval=True)]
    results = []
    while not results or results[-1].stop_reason == "needs_approval":
        with make_agent("w", approve=later, model=model, tools=tools, **limits) as agent:
            results.append(decide(agent, True) if results else agent.run_sync("go", None))
    return results


def counting():
    return Priced(*[[tool_call("count")]] * 6, "Done.")


@pytest.mark.parametrize("limit", [{"max_steps": 3}, {"max_cost": 2.5 * price()}])
def test_a_limit_holds_for_the_whole_turn(limit):
    model = counting()
    approve_each(model, **limit)
    assert len(model.requests) == 3


def test_each_result_has_only_its_own_cost():
    results = approve_each(counting(), max_steps=2)
    assert sum(result.cost for result in results) == pytest.approx(2 * price())


def test_an_answer_ends_redo():
    agent = waiting(shell("touch a"))
    turn(agent, "Fine.")
    asyncio.run(agent.undo())
    agent.model.replies = ["Done."]
    decide(agent, True)
    assert asyncio.run(agent.redo()) is None


def test_nothing_waits_in_a_copy_of_the_messages():
    assert pending(make_agent(messages=waiting(shell("touch a")).messages)) is None


def test_the_action_in_place_of_its_id_is_named():
    agent = waiting(shell("touch a"))
    with pytest.raises(TypeError, match="action's id"):
        asyncio.run(agent.decide(pending(agent), True))


@pytest.mark.parametrize("restarts", [True, False])
def test_a_plan_goes_on_after_an_answer(restarts):
    model = ScriptedModel()
    agent = make_agent("w", approve=later, model=model)
    turn(agent, "```plan\n1. Wash\n2. Boil\n```", shell("true"))
    model.replies = [shell("echo"), "Washed.\nDONE", "Boiled.\nDONE"]
    for _ in range(2):
        if restarts:
            agent.close()
            agent = make_agent("w", approve=later, model=model)
        decide(agent, True)
    assert agent.messages[-2].content.count("only that: Boil") == 1


def test_an_undone_turn_has_only_the_real_result():
    agent = waiting(shell("true"))
    decide(agent, True)
    asyncio.run(agent.undo())
    assert [message.status for message in agent.history.undone_turns()[0].messages if message.status] == ["done"]
