from tests.support import make_agent, sent, turn

QUESTION = "One thing.\n```ask\nWhich fruit?\n```"


def test_a_question_ends_the_turn_and_needs_no_approval():
    agent = make_agent(approve=lambda action: False)
    assert turn(agent, QUESTION).text == "Which fruit?"


def test_a_question_survives_a_restart(agent, reopen):
    turn(agent, QUESTION)
    agent = reopen(agent)
    turn(agent, "ok", text="Plum.")
    assert sent(agent).endswith("Which fruit?\nPlum.")
