"""The ways in which a program hears of a turn."""

import asyncio

import pytest

from generalagent import events
from generalagent.testing import ScriptedModel
from tests.support import make_agent, sent, shell, turn
from tests.support.echo import ECHO, with_echo


@pytest.mark.parametrize("is_async", [False, True])
def test_output_recall_gets_the_text_and_then_none(is_async, capsys):
    got = []

    async def later(text):
        await asyncio.sleep(0)
        got.append(text)

    agent = with_echo(lambda text: (print("live"), False), model=ScriptedModel(ECHO, "Bye."))
    asyncio.run(agent.run("hi", output_recall=later if is_async else got.append))
    assert got.pop() is None
    assert "".join(got) == f"{ECHO}\nlive\nBye.\n"
    assert capsys.readouterr() == ("", "")


def test_output_recall_none_is_silent(capsys):
    asyncio.run(with_echo(model=ScriptedModel(ECHO, "Bye.")).run("hi", output_recall=None))
    assert capsys.readouterr() == ("", "")


def test_stream_yields_typed_events_in_order():
    async def main():
        return [event.type async for event in with_echo(model=ScriptedModel(ECHO, "Bye.")).stream("hi")]

    kinds = [kind for kind in asyncio.run(main()) if kind != "text"]
    reply = ["model_started", "model_finished"]
    action = ["action_proposed", "action_started", "output", "action_finished"]
    assert kinds == ["turn_started", *reply, *action, *reply, "turn_finished"]


def test_leaving_a_stream_before_the_action_keeps_it_from_running(project):
    agent = make_agent(model=ScriptedModel(shell("touch x"), "Still here."))

    async def main():
        async for event in agent.stream("hi"):
            if isinstance(event, events.ActionProposed):
                break
        return await agent.run("again", None)

    assert asyncio.run(main()).text == "Still here."
    assert not (project / "x").exists()
    assert "did not run" in sent(agent)


def test_a_streams_reader_can_use_the_agent_without_closing_the_stream():
    agent = with_echo(model=ScriptedModel("One.", ECHO, "Three."))

    async def main():
        async for event in agent.stream("first"):
            if isinstance(event, events.TurnFinished):
                assert await agent.undo()
        held = agent.stream("second")
        while (await anext(held)).type != "action_proposed":
            pass
        return await agent.run("third", None)

    assert asyncio.run(main()).text == "Three."


class TestActionIds:
    def ids_by_type(self, seen):
        return [(event.type, event.action_id) for event in seen if hasattr(event, "action_id")]

    def test_the_events_of_an_action_and_its_approval_share_one(self):
        asked = []
        seen = []
        turn(with_echo(approve=lambda action: asked.append(action.id) or True), ECHO, "ok", events=seen)
        kinds = ["action_proposed", "action_started", "output", "action_finished"]
        assert self.ids_by_type(seen) == [(kind, asked[0]) for kind in kinds]

    def test_two_actions_with_the_same_text_have_two(self):
        seen = []
        turn(with_echo(), ECHO, ECHO, "ok", events=seen)
        assert len({action_id for _, action_id in self.ids_by_type(seen)}) == 2

    def test_a_refused_action_ends_with_the_id_that_it_was_proposed_with(self):
        seen = []
        turn(with_echo(approve=lambda action: False), ECHO, "ok", events=seen)
        (_, proposed), (_, finished) = self.ids_by_type(seen)
        assert proposed == finished != ""
