"""One conversation, carried from provider to provider. Keys and endpoints come from the settings."""

import asyncio

from generalagent import Agent
from generalagent.errors import AgentError
from generalagent.llm import AnthropicModel, AzureModel, OllamaModel, OpenAIModel

PROVIDERS = {
    "openai": lambda: OpenAIModel(max_tokens=2000),
    "azure": lambda: AzureModel("my-deployment"),
    "anthropic": lambda: AnthropicModel(stream=False),
    "ollama": lambda: OllamaModel("qwen3", temperature=0.2),
}


async def main() -> None:
    async with Agent.empty() as agent:
        for name, make in PROVIDERS.items():
            try:
                agent.model = make()
                result = await agent.run("Add one line to our poem about plums.", output_recall=None)
                print(f"{name}: {result.text}")
            except AgentError as error:
                print(f"{name} was skipped: {error}")


asyncio.run(main())
