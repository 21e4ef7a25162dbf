from generalagent.testing import ScriptedModel
from tests.support import act, make_agent, turn


def test_a_question_beside_the_block_goes_to_the_model(agent, project):
    (project / "a").write_text("plums are red")
    assert turn(agent, "Red.", text="```read\na\n```\nWhat colour are plums?").text == "Red."
    assert "plums are red" in agent.model.requests[0].messages[-1].text


def test_the_model_can_find_summarised_turns():
    agent = make_agent(model=ScriptedModel(context_tokens=4000))
    turn(agent, "Hello.")  # a summary keeps the first request word for word
    turn(agent, "Noted.", text="The gate code is 7391.")
    for _ in range(14):
        turn(agent, "word " * 300, "word " * 300)
    assert "7391" not in "".join(message.text for message in agent.model.requests[-1].messages)
    search = "```retrieve\ngate code\n```"
    assert "The gate code is 7391." in act(agent, search, search)
