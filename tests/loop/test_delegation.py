import asyncio
import os
import subprocess
import sys

import pytest

from generalagent.approval import Decision, later
from generalagent.events import ActionFinished, ActionStarted
from generalagent.testing import ScriptedModel
from tests.support import REPOSITORY, act, make_agent, python, sent, shell, turn


def delegate(brief="Find the number."):
    return f"```delegate\n{brief}\n```"


def text_of(request):
    return "\n".join(message.text for message in request.messages)


@pytest.fixture
def after(agent):
    """An agent whose sub-agent has run one block."""
    act(agent, python("base = 40"), text="The private start.")
    turn(agent, delegate(), python("found = base + 2; print('noise')"), "It is found.", "Done.")
    return agent


def test_a_sub_agent_has_a_fresh_context(after):
    assert "private start" not in text_of(after.model.requests[-2])


@pytest.mark.parametrize("text", ["Find the number.", "base (int)", "[surroundings"])
def test_a_sub_agent_is_told_its_brief_and_where_it_is(after, text):
    assert text in text_of(after.model.requests[-3])


def test_only_its_answer_joins_the_context(after):
    assert [message.content for message in after.model.requests[-1].messages[-2:]] == [delegate(), "It is found."]


def test_its_steps_stay_out_after_a_restart(after, reopen):
    agent = reopen(after)
    turn(agent, "Hello.")
    assert "noise" not in sent(agent)


def test_the_log_keeps_all_of_it(after):
    assert "**python: done (sub-agent)**\n\n```text\nnoise" in after.history.export("markdown")


def test_its_variables_are_the_agents(after):
    assert act(after, python("print(found)")) == "42"


def test_undo_takes_back_its_files_with_the_turn(agent, project):
    turn(agent, delegate(), shell("touch made"), "Made.", "Done.")
    asyncio.run(agent.undo())
    assert not (project / "made").exists()


def test_its_actions_pass_the_gate():
    asked = []
    turn(make_agent(approve=lambda action: asked.append(action.name)), delegate(), shell("true"), "No.", "Done.")
    assert asked == ["shell"]


def test_a_no_that_ends_the_turn_ends_the_whole_turn():
    agent = make_agent(approve=lambda action: Decision(False, ends_turn=True))
    assert turn(agent, delegate(), shell("true")).stop_reason == "declined"


def test_its_steps_count_towards_the_limit():
    agent = make_agent(max_steps=3)
    turn(agent, delegate(), *[shell("true")] * 5)
    assert len(agent.model.requests) == 3


@pytest.mark.parametrize("block", [delegate(), "```plan\n- one\n```", "```ask\nWhich?\n```"])
def test_what_is_the_main_conversations_is_refused(agent, block):
    turn(agent, delegate(), block, "Fine.", "Done.")
    assert "A sub-agent cannot use" in text_of(agent.model.requests[-2])


def test_two_in_a_reply_do_not_see_each_other(agent):
    turn(agent, delegate("Apples.") + "\n" + delegate("Pears."), "Red.", "Green.", "Done.")
    assert "Apples" not in text_of(agent.model.requests[-2])


def test_its_events_lie_within_its_action(agent):
    events = []
    turn(agent, delegate(), shell("true"), "Fine.", "Done.", events=events)
    names = [event.name for event in events if isinstance(event, ActionStarted | ActionFinished)]
    assert names == ["delegate", "shell", "shell", "delegate"]


def test_what_the_user_says_meanwhile_reaches_both(agent):
    def steer(request):
        agent.steer("Use metres.")
        return shell("true")

    turn(agent, delegate(), steer, "Fine.", "Done.")
    assert all("Use metres." in text_of(request) for request in agent.model.requests[-2:])


def test_a_warning_about_shared_state_reaches_both(agent):
    turn(agent, delegate(), python("numbers = (n for n in [1])"), "Fine.", "Done.")
    assert all("cannot be saved" in text_of(request) for request in agent.model.requests[-2:])


def test_its_own_summary_keeps_its_brief_and_stays_its_own(monkeypatch):
    monkeypatch.setattr("generalagent.loop.context_window._FULLEST_AFTER_A_BATCH", 0)
    replies = [delegate(), *[python("print('word ' * 700)")] * 5, "Fine.", "Done."]

    def reply(request):
        return "The gist." if request.system.startswith("You summarise") else replies.pop(0)

    agent = make_agent(model=ScriptedModel(context_tokens=5000))
    turn(agent, *[reply] * 40, text="The private start.")
    summary = agent.model.requests[-2].messages[0]
    assert (summary.kind, "Find the number." in summary.text, "private" in summary.text) == ("summary", True, False)
    assert "The gist." not in sent(agent)


def test_an_interruption_tells_the_agent_how_far_it_got(agent):
    def interrupt(event):
        if isinstance(event, ActionStarted) and event.name == "shell":
            agent.interrupt()

    agent.model.replies = [delegate(), shell("sleep 60")]
    asyncio.run(agent.listen("go", interrupt))
    turn(agent, "Hello.")
    assert "It was interrupted. It had taken 1 action" in sent(agent)


def test_an_approval_can_come_after_a_restart(project):
    with make_agent("w", approve=later) as agent:
        turn(agent, delegate() + "\n```file list\n```", shell("touch made"))
    agent = make_agent("w", approve=later, model=ScriptedModel(["Made.", "Done."]))
    result = asyncio.run(agent.decide(asyncio.run(agent.pending()).id, True))
    assert [tool.name for tool in result.used_tools] == ["shell", "delegate", "file"]
    assert "touch made" not in sent(agent)


def test_a_question_left_unanswered_tells_the_agent_how_far_it_got():
    agent = make_agent(approve=later)
    turn(agent, delegate(), "```file list\n```", shell("touch made"))
    turn(agent, "Hello.")
    assert "nobody could be asked. It had taken 1 action" in sent(agent)


def test_its_words_are_not_the_text_of_a_turn_that_is_cut_short():
    assert turn(make_agent(max_steps=2), delegate(), shell("true")).text == delegate()


CRASH = """
import os
from tests.support import make_agent, python, shell, turn
kill = shell(f"kill -9 {os.getpid()}") + "\\n" + shell("true")
turn(make_agent("w"), "```delegate\\nWork.\\n```", python("kept = 7"), kill)
"""


@pytest.fixture
def crashed():
    subprocess.run([sys.executable, "-c", CRASH], env=os.environ | {"PYTHONPATH": str(REPOSITORY)}, check=False)
    return make_agent("w")


def test_a_crash_inside_keeps_its_finished_steps(crashed):
    assert act(crashed, python("print(kept)")) == "7"


def test_a_crash_inside_is_told_to_the_agent(crashed):
    turn(crashed, "Hello.")
    assert "The agent was killed while this ran" in crashed.messages[2].content
