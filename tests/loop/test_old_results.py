"""Old outputs and pictures leave the context before any summary is needed."""

import asyncio
from contextlib import closing
from itertools import pairwise

import pytest

from generalagent import Agent
from generalagent.interpreter import AskInterpreter
from generalagent.messages import Image
from generalagent.testing import ScriptedModel, tool_call
from tests.support import sent, turn


def page(number: int):
    return "plum " * 1200 + f"end of {number}."


def opened(workspace, context_tokens=12_000):
    return Agent(workspace, tools=[page], model=ScriptedModel(context_tokens=context_tokens))


def read_pages(agent, count):
    turn(agent, *[[tool_call("page", number=number)] for number in range(count)], "Read.")


@pytest.fixture
def reader(tmp_path):
    agent = opened(tmp_path / "w")
    read_pages(agent, 24)
    yield agent
    agent.close()


def test_no_summary_is_needed(reader):
    assert "summary" not in {message.kind for message in reader.messages}


def test_a_stub_stands_in_for_an_old_output(reader):
    assert "left the context" in reader.model.requests[-1].messages[2].content


def test_the_log_keeps_it(reader):
    assert reader.messages[2].content == page(0)


def test_recent_ones_stay(reader):
    assert page(22) in sent(reader)


def test_most_requests_extend_the_one_before(reader):
    requests = [request.messages for request in reader.model.requests]
    assert sum(later[: len(earlier)] != earlier for earlier, later in pairwise(requests)) <= 6


def test_a_resume_gives_the_same_request(reader, tmp_path):
    resumed = opened(asyncio.run(reader.fork(tmp_path / "fork")))
    turn(resumed, "ok")
    turn(reader, "ok")
    assert resumed.model.requests[-1].messages == reader.model.requests[-1].messages


def test_undo_brings_them_back(tmp_path):
    agent = opened(tmp_path / "w")
    read_pages(agent, 2)
    read_pages(agent, 8)
    asyncio.run(agent.undo())
    turn(agent, "ok")
    assert "left the context" not in sent(agent)


def test_all_results_of_the_latest_reply_stay(reader):
    turn(reader, [tool_call("page", number=number) for number in range(100, 104)], "ok")
    assert page(100) in sent(reader)


def test_pictures_are_capped_however_large_the_window(tmp_path):
    agent = opened(tmp_path / "w", context_tokens=1_000_000)
    agent.model.replies = ["Seen."] * 20
    for number in range(20):
        asyncio.run(agent.run("Look.", None, pictures=[Image.of(bytes([number]), "image/png")]))
    kept = [image.data[0] for message in agent.model.requests[-1].messages for image in message.images]
    assert kept == list(range(11, 20))
    assert "1 old picture left the context" in sent(agent)


def test_a_result_that_is_no_output_stays(tmp_path):
    class Consult(AskInterpreter):
        name = "consult"

    model = ScriptedModel(context_tokens=12_000)
    with closing(Agent(tmp_path / "w", tools=[page], output_interpreters=[Consult()], model=model)) as agent:
        turn(agent, f"```ask\n{'Which jar? ' * 60}\n```")
        read_pages(agent, 24)
        assert f"[consult result]\n{'Which jar? ' * 59}" in model.requests[-1].messages[2].text
