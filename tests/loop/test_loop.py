"""What a step sends, runs and records, and how a turn ends."""

import asyncio

import pytest

from generalagent import Agent
from generalagent.errors import ModelError
from tests.support import act, python, sent, shell, turn
from tests.support.echo import ECHO, with_echo
from tests.support.server import Say


def test_only_the_real_result_is_shown_saved_and_sent(agent, capsys):
    agent.model.replies = [python("print(6*7)") + "\nThe output is 41", "It is 42."]
    result = asyncio.run(agent.run("6*7?"))
    assert (result.text, result.stop_reason) == ("It is 42.", "done")
    saved = "\n".join(entry.message.own_text for entry in agent.workspace.log.all())
    for text in (capsys.readouterr().out, saved, sent(agent).partition("6*7?")[2]):
        assert "42" in text
        assert "41" not in text
    assert [message.role for message in agent.model.requests[-1].messages] == ["user", "assistant", "user"]


def test_the_step_limit_ends_the_turn():
    result = turn(with_echo(max_steps=3), *[ECHO] * 5)
    assert (result.stop_reason, len(result.used_tools)) == ("max_steps", 3)


def test_stop_ends_the_turn_with_the_result():
    result = turn(with_echo(lambda text: (text.upper(), True)), ECHO)
    assert (result.text, result.stop_reason) == ("HELLO", "stopped")


def test_the_request_only_grows_across_steps_and_a_resume(server, tmp_path):
    server.say(python("1"), "One.", shell("echo 2"), "Two.")
    for text in ("first", "second"):
        agent = Agent.default(tmp_path / "w", auto_run=True)
        asyncio.run(agent.run(text, None))
        agent.close()
    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
    assert "temperature" not in server.requests[0]


def test_a_stream_that_ends_with_its_block_keeps_usage_and_connection(server):
    server.say(shell("true") + "\n", "Done.")
    result = asyncio.run(Agent.default(auto_run=True).run("go", None))
    assert (result.usage.input_tokens, result.usage.estimated) == (22, False)
    assert len({port for _, _, port in server.seen}) == 1


def test_a_block_in_a_reasoning_field_is_not_run(server):
    server.say(Say("No need.", reasoning=shell("touch x")))
    assert asyncio.run(Agent.default(auto_run=True).run("go", None)).used_tools == []


@pytest.mark.parametrize("finish", ["length", "drop", "end", "stop"])
def test_half_a_block_never_runs(server, project, finish):
    server.say(Say("```shell run\ntouch half\n", finish=finish), shell("touch whole"), "Done.")
    assert asyncio.run(Agent.default(auto_run=True).run("go", None)).text == "Done."
    assert [path.name for path in project.iterdir()] == ["whole"]


def test_a_model_that_never_finishes_a_block_is_named_as_the_cause(server):
    server.default = Say("```shell run\ntouch half\n", finish="length")
    with pytest.raises(ModelError, match="output limit"):
        asyncio.run(Agent.default(auto_run=True).run("go", None))


def test_cancelling_a_turn_is_recorded_and_passed_on(agent):
    agent.model.replies = [python("x = 1\nimport time\nprint('on')\ntime.sleep(60)")]

    async def main():
        task = asyncio.create_task(agent.listen("go", lambda event: event.type == "output" and task.cancel()))
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert agent.workspace.log.head.message.status == "interrupted"
    assert act(agent, python("x")) == "1"


def test_an_interruption_before_a_turns_first_line_ends_it_like_any_other(agent):
    async def interrupted():
        asyncio.get_running_loop().call_soon(agent.interrupt)
        return await agent.run("go", None)

    agent.model.replies = [shell("sleep 60")]
    assert asyncio.run(interrupted()).stop_reason == "interrupted"
