"""Where a summary cuts the history, and where a long log is cut off as it is read."""

import asyncio

import pytest

from generalagent.messages import Message
from generalagent.testing import ScriptedModel, tool_call
from tests.support import make_agent, sent, turn

CONTEXT = 4000


def is_for_a_summary(request):
    return request.system.startswith("You summarise")


@pytest.fixture(autouse=True)
def outputs_stay(monkeypatch):
    """Long outputs fill the context in these tests, and would otherwise leave it with no summary."""
    monkeypatch.setattr("generalagent.loop.context_window._FULLEST_AFTER_A_BATCH", 0)


def say(words: int) -> str:
    return "word " * words


def opened(context=CONTEXT, **options):
    return make_agent("w", model=ScriptedModel(context_tokens=context), tools=[say], **options)


def chat(agent, text, *replies):
    """A turn, during which the model also writes whatever summaries it is asked for."""
    left = list(replies)

    def reply(request):
        return f"Gist {len(agent.model.requests)}." if is_for_a_summary(request) else left.pop(0)

    turn(agent, *[reply] * 100, text=text)


def compact(agent, gist="The gist."):
    agent.model.replies = [gist]
    return asyncio.run(agent.compact(lambda event: None))


def after_summaries(agent):
    """The message that follows the summary, in each request that has one."""
    return [request.messages[1] for request in agent.model.requests if request.messages[0].kind == "summary"]


def latest(agent):
    return [message.content for message in agent.model.requests[-1].messages]


@pytest.mark.parametrize("words", [150, 400, 900])
def test_a_result_is_never_parted_from_its_call(words):
    agent = opened()
    chat(agent, "Go.", *[[tool_call("say", words=words)] * 2] * 12, "Done.")
    assert {message.role for message in after_summaries(agent)} == {"assistant"}


def test_a_result_is_never_parted_from_its_block():
    agent = opened()
    chat(agent, "Go.", *["```shell\nyes word | head -n 900\n```"] * 6, "Done.")
    assert {message.role for message in after_summaries(agent)} == {"assistant"}


def test_the_cut_is_at_a_turn_if_one_is_near():
    agent = opened()
    for number in range(30):
        chat(agent, f"Question {number}: {say(200)}", "A short answer.")
    assert {message.role for message in after_summaries(agent)} == {"user"}


def test_a_plans_step_is_a_place_to_cut():
    agent = opened()
    steps = "\n".join(f"{number}. Step" for number in range(1, 13))
    chat(agent, "Go.", f"```plan\n{steps}\n```", *[f"{say(300)}\nDONE"] * 12)
    assert "follow_up" in {message.kind for message in after_summaries(agent)}


def test_recent_turns_that_fit_are_kept():
    agent = opened()
    number = 0
    while not after_summaries(agent):
        number += 1
        chat(agent, f"Question {number}.", say(100))
    assert f"Question {number - 1}." in latest(agent)


def test_a_request_too_long_to_count_as_recent_is_kept_and_the_rest_summarised():
    agent = opened()
    for number in range(3):
        chat(agent, f"Question {number}.", say(300))
    chat(agent, say(900), "ok")
    assert [message.content for message in after_summaries(agent)] == [say(900)]


def test_compacting_keeps_the_whole_last_turn():
    agent = opened()
    chat(agent, "First.", "One.")
    chat(agent, "Second.", [tool_call("say", words=1)], "Two.")
    compact(agent)
    chat(agent, "Third.", "Three.")
    assert latest(agent)[1] == "Second."


def test_a_summary_alone_is_not_summarised_again():
    agent = opened()
    chat(agent, "First.", "One.")
    chat(agent, "Second.", "Two.")
    compact(agent)
    assert not compact(agent)


def test_after_a_restart_the_request_has_the_newest_summary_and_only_what_it_keeps():
    agent = opened()
    chat(agent, "First.", "One.")
    chat(agent, "Second.", "Two.")
    compact(agent, "The older gist.")
    second = agent.workspace.log.all()[-3]
    # The older summary now lies among the messages that the newer one keeps.
    agent.workspace.append(Message("user", "The newer gist.", "summary"), keeps=second.id)
    agent.close()
    agent = opened()
    chat(agent, "Third.", "Three.")
    assert latest(agent) == ["The newer gist.", "Second.", "Two.", "Third."]


def test_a_log_too_long_to_read_is_not_cut_off_between_a_call_and_its_result():
    agent = opened(context=1_000_000)
    chat(agent, "Go.", [tool_call("say", words=2000)] * 6, "Done.")
    agent.close()
    agent = opened()
    chat(agent, "And now?", "ok")
    transcript = next(filter(is_for_a_summary, agent.model.requests)).messages[0].content
    assert transcript.startswith("assistant:")


def test_the_user_is_told_when_the_oldest_messages_were_not_even_read():
    agent = opened(context=1_000_000)
    for number in range(30):
        chat(agent, f"Question {number}.", say(400))
    agent.close()
    agent = opened()
    seen = []
    turn(agent, "The gist.", "ok", events=seen)
    assert any("too many to include" in event.text for event in seen if event.type == "notice")


def test_a_log_that_was_cut_off_is_summarised_even_if_what_was_read_fits():
    class Roomy(ScriptedModel):
        default_context = 500  # decides how much is read, before the real limit is known

        async def context_limit(self, needed):
            return 5000

    agent = opened(context=1_000_000)
    for number in range(30):
        chat(agent, f"Question {number}.", say(100))
    agent.close()
    agent = make_agent("w", model=Roomy())
    chat(agent, "And now?", "ok")
    assert "Question 0." in sent(agent)


def test_the_request_in_hand_is_carried_over_a_cut_inside_its_turn():
    agent = opened()
    chat(agent, "Hello.", "Hello.")
    chat(agent, "Count the pears.", *[[tool_call("say", words=900)]] * 6, "Done.")
    assert "Count the pears." in sent(agent)


def test_the_request_in_hand_is_not_repeated_if_it_is_kept():
    agent = opened()
    chat(agent, "Hello.", "Hello.")
    chat(agent, "Count the pears.", "Three.")
    compact(agent)
    chat(agent, "Thanks.", "ok")
    assert sent(agent).count("Count the pears.") == 1


def test_the_request_in_hand_is_not_repeated_if_it_is_the_first_message():
    agent = opened()
    chat(agent, "Count the pears.", *[[tool_call("say", words=900)]] * 6, "Done.")
    assert sent(agent).count("Count the pears.") == 1


def test_an_empty_conversation_has_nothing_to_compact():
    assert not compact(opened())


def test_a_log_that_was_cut_off_is_said_to_be_so_only_once():
    agent = opened(context=1_000_000)
    for number in range(30):
        chat(agent, f"Question {number}.", say(400))
    agent.close()
    agent = opened()
    seen = []
    turn(agent, "The gist.", say(700), events=seen)
    turn(agent, say(700), "ok", events=seen)
    turn(agent, "The gist.", "ok", text=say(1200), events=seen)
    assert sum("too many to include" in event.text for event in seen if event.type == "notice") == 1


@pytest.mark.parametrize(
    "message", [Message("user", ""), Message("user", "", attached="x" * 100)], ids=["empty", "data"]
)
def test_every_message_counts_towards_what_is_read(message):
    agent = opened()
    for _ in range(100):
        agent.workspace.append(message, begins_turn=True)
    entries, _ = agent.workspace.log.window(1000)
    assert len(entries) == 1000 // (len(message.attached) + 20) + 1


def test_with_hardly_any_room_a_long_turn_is_still_cut(monkeypatch):
    monkeypatch.setattr("generalagent.loop.context_window._RECENT_SHARE", 0)
    agent = opened()
    chat(agent, "Go.", *[[tool_call("say", words=900)]] * 6, "Done.")
    assert after_summaries(agent)
