"""`/plan GOAL`: the model looks, and the plan waits for a yes."""

import asyncio

import pytest

from tests.support import sent, turn
from tests.support.terminal import Terminal

PLAN = "```plan\nwash\nboil\n```"


def is_held(agent):
    return any(interpreter.holds_back_changes() for interpreter in agent.interpreters)


@pytest.fixture
def proposed(agent):
    turn(agent, PLAN, text="/plan Make jam")
    return agent


def test_the_turn_ends_with_the_question(agent):
    assert "Start this plan?" in turn(agent, PLAN, text="/plan Make jam").text


@pytest.mark.parametrize(
    "text",
    ["yes", "Y", "Yes, please.", "ok go ahead", "looks good!", "start the plan", "/plan start", "好的。", "Sí", "Да!"],
)
def test_a_clear_yes_starts_it(proposed, text):
    turn(proposed, "Hm.", text=text)
    assert "only that: wash" in sent(proposed)
    assert not is_held(proposed)


@pytest.mark.parametrize("text", ["yes, but no sugar", "ok?", "do not start", "thanks", "yesterday", "no, go", "✗ ok"])
def test_nothing_else_does(proposed, text):
    turn(proposed, "Hm.", text=text)
    assert "waiting" in proposed.plan()
    assert is_held(proposed)


@pytest.mark.parametrize(
    "text", ["no", "No thanks", "drop the plan", "never mind", "nein", "/plan clear", "```plan\n```"]
)
def test_the_user_can_drop_it(proposed, text):
    turn(proposed, "Dropped.", text=text)
    turn(proposed, "Hello.")
    assert proposed.plan() is None
    assert not is_held(proposed)


def test_the_model_cannot_go_ahead_in_the_turn_that_drops_it(proposed):
    turn(proposed, PLAN, "Sorry.", text="no")
    assert proposed.plan() is None
    assert is_held(proposed)


def test_the_model_cannot_drop_it(proposed):
    turn(proposed, "```plan\n```", text="Hm.")
    assert is_held(proposed)


def test_a_changed_plan_waits_again_and_keeps_its_goal(proposed):
    turn(proposed, "```plan\nstone\n```", text="Only stone them.")
    assert is_held(proposed)
    turn(proposed, "Hm.", text="yes")
    assert "Goal: Make jam\nPlan:\n[>] stone" in sent(proposed)


@pytest.mark.parametrize("question", ["```ask\nWith sugar?\n```", "With sugar?"])
@pytest.mark.parametrize("answer", ["yes", "no"])
def test_an_answer_to_another_question_leaves_it_waiting(proposed, question, answer):
    turn(proposed, question, text="Make it sweeter.")
    turn(proposed, "Noted.", text=answer)
    assert "waiting" in proposed.plan()


def test_looking_outlasts_a_question_and_a_resume(agent, reopen):
    turn(agent, "```ask\nWhich fruit?\n```", text="/plan Make jam")
    agent = reopen(agent)
    turn(agent, PLAN, text="Plums.")
    assert is_held(agent)


def test_a_yes_counts_after_a_resume(proposed, reopen):
    agent = reopen(proposed)
    turn(agent, "Hm.", text="yes")
    assert not is_held(agent)


def test_undoing_the_yes_makes_it_wait_again(proposed):
    turn(proposed, "Hm.", text="yes")
    asyncio.run(proposed.undo())
    assert is_held(proposed)


def test_undoing_the_request_ends_it(proposed):
    asyncio.run(proposed.undo())
    assert not is_held(proposed)


def test_steps_that_the_user_rewrites_wait_too(proposed):
    turn(proposed, text="```plan\nstone\n```")
    assert "stone" in proposed.plan()
    assert is_held(proposed)


def test_a_plan_inside_the_goal_does_not_start(agent):
    turn(agent, "Hm.", text=f"/plan Improve this:\n{PLAN}")
    assert is_held(agent)


def test_the_chat_asks_and_can_clear_it(server):
    server.say(PLAN)
    with Terminal() as chat:
        assert "Start this plan?" in chat.reply_to("/plan Make jam")
        chat.reply_to("/plan clear")
        assert "There is no plan" in chat.reply_to("/plan")


def test_the_start_command_works_after_another_question(proposed):
    turn(proposed, "Which jars?", text="Hm.")
    turn(proposed, "Hm.", text="/plan start")
    assert not is_held(proposed)


def test_the_start_command_takes_up_a_paused_plan(proposed):
    turn(proposed, "FAILED", text="yes")
    turn(proposed, "DONE", "Hm.", text="/plan start")
    assert "only that: boil" in sent(proposed)


def test_the_start_command_is_no_goal(agent):
    turn(agent, "There is none.", text="/plan start")
    assert agent.plan() is None
