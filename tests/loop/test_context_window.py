import asyncio

import pytest

from generalagent import events
from generalagent.errors import ModelError
from generalagent.llm.tokens import estimate_tokens
from generalagent.messages import Message
from generalagent.testing import ScriptedModel
from tests.support import act, make_agent, python, sent, turn
from tests.support.protocols import Refusal


def answer(request):
    return "THE GIST" if request.system.startswith("You summarise") else "word " * 300


class TestALongConversation:
    @pytest.fixture
    def long(self, tmp_path):
        agent = make_agent(tmp_path / "w", model=ScriptedModel(context_tokens=4000))
        act(agent, python("prices = [1]"), text="The task is plums.")
        for number in range(30):
            turn(agent, answer, answer, text=f"question {number}.")
        return agent

    def test_every_request_fits(self, long):
        texts = ["\n".join([each.system, *(message.text for message in each.messages)]) for each in long.model.requests]
        assert max(map(estimate_tokens, texts)) < 4000

    @pytest.mark.parametrize("text", ["THE GIST", "plums", "prices (list)", "question 29."])
    def test_the_model_keeps_what_matters(self, long, text):
        assert text in sent(long)

    def test_old_turns_leave_the_request(self, long):
        assert "question 3." not in sent(long)

    def test_they_stay_in_the_log(self, long):
        assert "question 3." in [message.content for message in long.messages]

    def test_it_is_summarised_seldom(self, long):
        assert sum(request.system.startswith("You summarise") for request in long.model.requests) < 10

    def test_a_resume_sends_the_same_start(self, long, reopen):
        before = long.model.requests[-1].messages
        agent = reopen(long, model=ScriptedModel(context_tokens=9000))
        turn(agent, "ok")
        assert agent.model.requests[0].messages[: len(before)] == before


def test_a_long_turn_keeps_its_request():
    agent = make_agent(model=ScriptedModel(context_tokens=4000), max_steps=12)
    turn(agent, "Hello.")

    def step(request):
        return "gist" if request.system.startswith("You summarise") else python(f"# {'word ' * 500}")

    turn(agent, *[step] * 30, text="Count the pears.")
    assert "[summary]" in sent(agent)
    assert "Count the pears." in sent(agent)


def test_a_message_that_cannot_fit_is_shortened_with_a_warning():
    agent, seen = make_agent(model=ScriptedModel(context_tokens=4000)), []
    turn(agent, "ok", text="start " + "word " * 9000 + "end", events=seen)
    assert estimate_tokens(sent(agent)) < 4000
    assert "start" in sent(agent)
    assert "word end" in sent(agent)
    assert any(isinstance(event, events.Notice) and event.warning for event in seen)


def test_a_context_too_small_for_the_prompt_is_named():
    with pytest.raises(ModelError, match="--context-tokens"):
        turn(make_agent(model=ScriptedModel(context_tokens=100)), "ok")


@pytest.mark.parametrize(
    "details", [{"code": "context_length_exceeded"}, {"type": "exceed_context_size_error", "n_ctx": 4000}]
)
def test_an_overflow_error_is_recovered_from(server, details):
    def limited(body):
        return Refusal(400, "Too long.", **details) if len(str(body["messages"])) > 16_000 else "word " * 300

    server.default = limited
    agent = make_agent(model=None)
    for number in range(20):
        assert asyncio.run(agent.run(f"question {number}.", None)).stop_reason == "done"
    assert "question 0." in server.last
    assert "question 19." in server.last


def test_an_empty_summary_never_replaces_the_history():
    def answer_only(request):
        return "" if request.system.startswith("You summarise") else "word " * 300

    agent = make_agent(model=ScriptedModel(context_tokens=4000))
    for text in ["Hello.", "The code is 7391.", *["More."] * 7]:
        turn(agent, answer_only, answer_only, text=text)
    assert "[summary]" in sent(agent)
    assert "7391" in sent(agent)


def test_an_earlier_entry_that_was_amended_is_sent_as_it_is_now(agent):
    turn(agent, "Too much.")
    turn(agent, "Fine.")
    agent.workspace.amend(agent.workspace.log.all()[1], Message("assistant", "Cut."))
    agent._loop.window.forget_entries()
    turn(agent, "ok")
    assert agent.model.requests[-1].messages[1].content == "Cut."
