"""Every hosted provider, pointed at a stand-in server, and ways to ask one."""

import asyncio
import io

import PIL.Image

from generalagent import Agent
from generalagent.events import Notice
from generalagent.llm import AnthropicModel, AzureModel, OllamaModel, OpenAIModel
from generalagent.messages import Image
from tests.support import KEY
from tests.support.dialects import DIALECTS
from tests.support.protocols import Chat

PROVIDERS = {
    "chat": lambda server, **options: OpenAIModel("m", base_url=server.url, api_key=KEY, **options),
    "responses": lambda server, **options: OpenAIModel(
        "m", base_url=server.url, api_key=KEY, api="responses", **options
    ),
    "azure": lambda server, **options: AzureModel("m", base_url=server.root, api_key=KEY, **options),
    "azure-dated": lambda server, **options: AzureModel(
        "m", base_url=server.root, api_key=KEY, api_version="1", **options
    ),
    "anthropic": lambda server, **options: AnthropicModel("m", base_url=server.root, api_key=KEY, **options),
    "ollama": lambda server, **options: OllamaModel("m", base_url=server.root, api_key=KEY, **options),
}


SERVICES = [*PROVIDERS, *DIALECTS]


def model_at(server, service, **options):
    """Make the server act as one of SERVICES, and give a model for it."""
    server.chat = DIALECTS.get(service, Chat)
    if service in PROVIDERS:
        return PROVIDERS[service](server, **options)
    return OpenAIModel(service, base_url=server.url, api_key=KEY, **options)


def notices(seen):
    return [event.text for event in seen if isinstance(event, Notice)]


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def picture(colour="red", size=(8, 8)):
    return saved(PIL.Image.new("RGB", size, colour))


def saved(drawing, kind="PNG", **options):
    file = io.BytesIO()
    drawing.save(file, kind, **options)
    return Image.of(file.getvalue(), f"image/{kind.lower()}")


def run(agent, seen=None):
    """Run one turn. Its events go into `seen`."""
    if seen is None:
        seen = []
    return asyncio.run(agent.listen("go", seen.append))


def ask(**options):
    """Run one turn of a new agent."""
    return run(Agent(**options))


def chunks_of(model, request):
    """Send one request, with no agent and so with no retries."""

    async def read():
        return [chunk async for chunk in model.stream(request)]

    return asyncio.run(read())
