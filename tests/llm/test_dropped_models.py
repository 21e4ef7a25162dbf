import asyncio
import gc
import socket
from contextlib import ExitStack

from generalagent import Agent
from generalagent.llm import OpenAIModel


def test_a_dropped_models_connection_takes_no_other_socket_off_the_loop(server):
    """The collector closed its socket at once. Its client was closed later, and let go of that number's new owner."""
    server.say("Hello.")

    async def still_watched():
        loop = asyncio.get_running_loop()
        model = OpenAIModel("gpt-4o")
        model.cycle = model
        async with Agent(model=model) as agent:
            await agent.run("Hi", None)
        del agent, model
        await asyncio.sleep(0.05)
        gc.collect()
        with ExitStack() as stack:
            sockets = [stack.enter_context(end) for _ in range(20) for end in socket.socketpair()]
            for each in sockets:
                loop.add_reader(each, lambda: None)
            await asyncio.sleep(0.1)
            return [loop.remove_reader(each) for each in sockets]

    assert all(asyncio.run(still_watched()))
