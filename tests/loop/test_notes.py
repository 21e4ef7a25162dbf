"""What the model is to be told waits in the workspace."""

import asyncio

import pytest

from generalagent.testing import tool_call
from tests.support import act, make_agent, sent, shell, turn
from tests.support.saving import COUNT, Counter, resumed, warnings_in


class TestNotesFromASave:
    def agent(self, **options):
        counter = Counter(lambda counter: counter.session.tell("The socket cannot be saved."))
        return make_agent("w", output_interpreters=[counter], **options)

    def test_the_user_has_them_before_the_next_reply(self):
        seen = []
        act(self.agent(), COUNT, events=seen)
        finished = [event.type for event in seen].index("action_finished")
        assert "The socket" in warnings_in(seen[:finished])

    def test_the_model_has_them_in_its_next_request(self):
        agent = self.agent()
        act(agent, COUNT)
        assert agent.model.requests[1].messages[-1].text == "[note]\nThe socket cannot be saved."

    def test_they_outlast_an_exit_before_the_next_request(self):
        agent = self.agent(max_steps=1)
        turn(agent, COUNT)
        agent.close()
        agent, _ = resumed()
        turn(agent, "ok")
        assert "The socket" in sent(agent)


def test_a_note_never_parts_calls_from_their_results():
    def warn() -> str:
        agent.session.tell("Careful.")
        return "done"

    agent = make_agent(tools=[warn])
    turn(agent, [tool_call("warn"), tool_call("warn")], "ok")
    kinds = [message.kind for message in agent.model.requests[-1].messages]
    assert kinds == ["message", "message", "result", "result", "note"]


class Complaining(Counter):
    name = "counter"

    def load_state(self, state):
        self.session.tell("Half of it is missing.")


class TestNotesFromLoading:
    @pytest.fixture(autouse=True)
    def opened_and_closed(self):
        agent, _ = resumed()
        act(agent, COUNT)
        act(agent, COUNT)
        asyncio.run(agent.undo())
        agent.close()
        make_agent("w", output_interpreters=[Complaining()]).close()

    def test_they_do_not_end_redo(self):
        agent, _ = resumed()
        assert asyncio.run(agent.redo())

    def test_they_do_not_pile_up(self):
        agent = make_agent("w", output_interpreters=[Complaining()])
        turn(agent, "ok")
        assert sent(agent).count("Half of it") == 1

    def test_they_are_gone_once_their_cause_is(self):
        agent, _ = resumed()
        turn(agent, "ok")
        assert "Half of it" not in sent(agent)

    def test_they_are_kept_once_a_turn_may_have_saved_over_their_cause(self):
        agent = make_agent("w", output_interpreters=[Complaining()])
        asyncio.run(agent.run_block(COUNT, lambda event: None, "!count", approved=True))
        agent.close()
        agent, _ = resumed()
        turn(agent, "ok")
        assert "Half of it" in sent(agent)


def test_the_files_that_an_undo_kept_are_named_to_the_model_after_a_restart(agent, reopen, project):
    act(agent, shell("echo 1 > a"))
    (project / "a").write_text("mine")
    asyncio.run(agent.undo())
    agent = reopen(agent)
    turn(agent, "ok")
    assert "not undone: a" in sent(agent)
