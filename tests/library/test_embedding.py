"""An agent inside someone else's program: sync code, threads and callbacks."""

import asyncio
import json
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace

import pytest

from generalagent import Agent
from generalagent.errors import BusyError, WorkspaceError
from generalagent.messages import Image, Message
from generalagent.settings import Settings
from generalagent.testing import ScriptedModel, tool_call
from generalagent.tools import Tool
from tests.support import sent
from tests.support.pictures_made import PNG


def saying(*replies, **options):
    return Agent(model=ScriptedModel(replies), **options)


def test_with_frees_the_workspace():
    with Agent("w", model=ScriptedModel(["Hi."])) as agent:
        agent.run_sync("Hello", None)
    assert len(Agent("w").messages) == 2


def test_run_sync_works_inside_a_running_loop():
    async def cell():
        with saying("Hi.") as agent:
            return agent.run_sync("Hello", None).text

    assert asyncio.run(cell()) == "Hi."


def test_run_sync_leaves_the_hosts_event_loop_set():
    def host():
        with asyncio.Runner() as runner:
            loop = runner.get_loop()
            with saying("Hi.") as agent:
                agent.run_sync("go", None)
            return asyncio.get_event_loop() is loop

    with ThreadPoolExecutor() as pool:
        assert pool.submit(host).result()


def test_a_second_agent_on_a_workspace_is_told_what_to_do():
    with Agent("w"), pytest.raises(WorkspaceError, match=r"call its close\(\)"):
        Agent("w")


def test_messages_go_out_and_in_as_json():
    first = saying("Hi.")
    first.run_sync("I am Kim", None)
    stored = json.dumps([message.to_dict() for message in first.messages])
    second = saying("Kim.", messages=json.loads(stored))
    second.run_sync("Who am I?", None)
    assert "I am Kim" in sent(second)


def test_pictures_go_out_and_in():
    first = saying("Red.")
    first.run_sync("Colour?", None, pictures=[Image.of(PNG, "image/png")])
    second = saying("Yes.", messages=first.messages)
    second.run_sync("Sure?", None)
    assert second.model.requests[0].messages[0].images[0].data == PNG


def test_a_picture_without_its_data_is_refused():
    message = Message("user", "Colour?", images=(Image.of(PNG, "image/png"),))
    with pytest.raises(ValueError, match="no data"):
        Agent(messages=[message.to_dict()])


@pytest.mark.parametrize(
    "message",
    [
        "hi",
        {"role": "system", "content": ""},
        {"role": "user", "content": [1]},
        {"role": "user", "content": "", "attached": 3},
        {},
    ],
)
def test_a_message_of_a_wrong_shape_is_refused(message):
    with pytest.raises((TypeError, ValueError), match=r"message|role"):
        Agent(messages=[message])


def test_callbacks_can_be_a_mapping():
    heard = []
    saying("Hi.", callbacks={"on_agent_end": heard.append}).run_sync("Hello", None)
    assert heard[0].result.text == "Hi."


@pytest.mark.parametrize(
    "callbacks", [print, "text", dict, {"on_end": print}, {"on_agent_end": 1}, [{"on_agent_end": lambda: 0}]]
)
def test_callbacks_of_a_wrong_shape_are_refused(callbacks):
    with pytest.raises(TypeError, match="callback"):
        Agent(callbacks=callbacks)


@pytest.fixture
def busy():
    """An agent whose turn is under way in another thread."""
    began = threading.Event()

    async def linger():
        began.set()
        await asyncio.sleep(60)

    agent = saying([tool_call("linger")], tools=[linger])
    with ThreadPoolExecutor() as pool:
        agent.turn = pool.submit(agent.run_sync, "go", None)
        began.wait(30)
        yield agent
        agent.interrupt()


def test_a_second_thread_is_refused(busy):
    with pytest.raises(BusyError, match="another thread"):
        busy.run_sync("again", None)


def test_a_second_thread_cannot_undo_meanwhile(busy):
    with pytest.raises(BusyError):
        asyncio.run(busy.undo())


def test_another_thread_can_interrupt(busy):
    busy.interrupt()
    assert busy.turn.result(30).stop_reason == "interrupted"


def test_leaving_with_lets_another_threads_turn_end(busy):
    with busy:
        pass
    assert busy.turn.result(30).stop_reason == "interrupted"


def test_a_task_that_the_streams_reader_waits_for_is_refused():
    async def main():
        async for _ in agent.stream("go"):
            await asyncio.wait_for(asyncio.create_task(agent.pending()), 30)

    agent = saying("Hi.")
    with pytest.raises(BusyError, match="its own `stream`"):
        asyncio.run(main())


def test_a_turn_that_the_streams_reader_only_starts_waits():
    async def slow():
        await asyncio.sleep(0.7)

    async def main():
        following = None
        async for _ in agent.stream("go"):
            following = following or asyncio.create_task(agent.run("next", None))
        return await following

    agent = saying([tool_call("slow")], "One.", "Two.", tools=[slow])
    assert asyncio.run(main()).text == "Two."


def test_threads_can_take_turns():
    agent = saying("One.", "Two.")
    agent.run_sync("1", None)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(agent.run_sync, "2", None).result().text == "Two."


REENTRIES = {
    "await": lambda agent: agent.run("again", None),
    "undo": lambda agent: agent.undo(),
    "sync": lambda agent: agent.run_sync("again", None),
    "task": lambda agent: asyncio.create_task(agent.run("again", None)),
    "wait_for": lambda agent: asyncio.wait_for(agent.run("again", None), 60),
    "thread": lambda agent: asyncio.to_thread(agent.run_sync, "again", None),
}


@pytest.mark.parametrize("way", REENTRIES)
def test_a_callback_that_uses_its_agent_is_refused(way, caplog):
    agent = saying("Hi.", callbacks={"on_llm_end": lambda event: REENTRIES[way](agent)})
    agent.run_sync("Hello", None)
    assert "from its own callback" in caplog.text


@pytest.mark.parametrize("way", REENTRIES)
def test_a_tool_that_uses_its_agent_is_refused(way):
    agent = saying([tool_call("again")], "Done.", tools=[Tool("again", execute=lambda: REENTRIES[way](agent))])
    assert "from its own callback" in agent.run_sync("go", None).used_tools[0].output


def test_a_turn_that_a_callback_only_starts_waits():
    started = []

    async def slow():
        await asyncio.sleep(0.7)

    def start_next(event):
        started[:] = started or [asyncio.create_task(agent.run("next", None))]

    async def main():
        await agent.run("go", None)
        return await started[0]

    agent = saying([tool_call("slow")], "One.", "Two.", tools=[slow], callbacks={"on_agent_start": start_next})
    assert asyncio.run(main()).text == "Two."


def test_a_threaded_tool_leaves_the_loop_free():
    loop_ran = threading.Event()
    tool = Tool("wait", execute=lambda: loop_ran.wait(30), threaded=True)

    def let_go_soon(event):
        asyncio.get_running_loop().call_later(0.05, loop_ran.set)

    agent = saying([tool_call("wait")], "Done.", tools=[tool], callbacks={"on_tool_start": let_go_soon})
    assert agent.run_sync("go", None).used_tools[0].output.lower() == "true"


@pytest.mark.parametrize("error", [StopIteration, CancelledError, SystemExit, KeyError])
def test_whatever_a_threaded_tool_raises_is_a_failure(error):
    def fail():
        raise error

    agent = saying([tool_call("fail")], "Done.", tools=[Tool("fail", execute=fail, threaded=True)])
    result = asyncio.run(asyncio.wait_for(agent.run("go", None), 30))
    assert result.used_tools[0].status == "failed"


def test_what_a_threaded_tool_prints_reaches_an_async_listener():
    heard = []

    async def hear(text):
        heard.append(text or "")

    tool = Tool("talk", execute=lambda: print("from the thread"), threaded=True)
    saying([tool_call("talk")], "Done.", tools=[tool]).run_sync("go", hear)
    assert "from the thread" in "".join(heard)


@pytest.mark.parametrize("threaded", [True, False])
def test_a_tool_that_cannot_be_stopped_still_times_out(threaded):
    tool = Tool("slow", execute=lambda: time.sleep(0.3), threaded=threaded)
    agent = saying([tool_call("slow")], "Done.", tools=[tool], settings=replace(Settings.load(), timeout=0.05))
    with ThreadPoolExecutor() as pool:
        assert pool.submit(agent.run_sync, "go", None).result().used_tools[0].status == "timeout"
