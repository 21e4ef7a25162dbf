"""A picture for a real model that cannot see."""

import asyncio

import pytest

from generalagent import Agent, events
from generalagent.llm import OllamaModel, OpenAIModel
from tests.llm.providers import picture

pytestmark = [pytest.mark.xdist_group("live"), pytest.mark.timeout(300)]

MODELS = {
    "ollama": lambda root: OllamaModel("smol", base_url=root, max_tokens=4),
    "chat": lambda root: OpenAIModel("smol", base_url=f"{root}/v1", max_tokens=4),
}


@pytest.mark.parametrize("api", MODELS)
def test_a_model_that_cannot_see_goes_on_and_the_user_is_told(ollama, api):
    seen = []
    agent = Agent(model=MODELS[api](ollama))
    asyncio.run(agent.listen("What is it?", seen.append, pictures=[picture()]))
    notices = [event.text for event in seen if isinstance(event, events.Notice)]
    assert sum("does not take pictures" in text for text in notices) == 1
