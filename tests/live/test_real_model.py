import asyncio
import importlib.util
import json

import pytest

from generalagent import Agent
from generalagent.errors import ContextOverflowError, ModelError
from generalagent.llm import AnthropicModel, OllamaModel, OpenAIModel, Request
from generalagent.messages import Message
from tests.support import REPOSITORY, command

pytestmark = [pytest.mark.xdist_group("live"), pytest.mark.timeout(300)]
PROMPT = REPOSITORY / "examples/small_model_prompt.txt"
STEADY = {"TEMPERATURE": "0", "GENERALAGENT_MAX_TOKENS": "120"}


def multiplies(*arguments, **env):
    done = command(
        "-y", "--full-prompt", PROMPT, "--max-steps", 2, *arguments, "Print 17*23 with Python.", env=STEADY | env
    )
    assert done.returncode in (0, 4), done.stderr
    assert "391" in done.stderr, done.stderr
    result = json.loads(command("log", "--json").stdout)[2]
    assert (result["name"], result["status"], result["content"]) == ("python", "done", "391")


def test_chat_completions(ollama):
    multiplies("-m", "smol", OPENAI_API_BASE=f"{ollama}/v1")


def test_responses(ollama):
    multiplies("-m", "smol", OPENAI_API_BASE=f"{ollama}/v1", OPENAI_API_STYLE="responses")


def test_anthropic_messages(ollama):
    multiplies("--provider", "anthropic", "-m", "smol", ANTHROPIC_BASE_URL=ollama)


def test_a_running_ollama_is_found(ollama):
    multiplies(OLLAMA_HOST=ollama)


def test_the_local_provider(weights):
    if not importlib.util.find_spec("transformers"):
        pytest.skip("live model test: the local extra is not installed")
    multiplies("--provider", "local", "-m", weights)


def command_help():
    """A tool."""


def test_real_refusals_are_explained(ollama):
    with pytest.raises(ModelError, match="OLLAMA_MODEL"):
        asyncio.run(Agent(model=OllamaModel("absent", base_url=ollama)).run("hi", None))
    with pytest.raises(ModelError, match=r"PythonInterpreter\(tools="):
        asyncio.run(Agent(model=OllamaModel("smol", base_url=ollama), tools=[command_help]).run("hi", None))


def test_the_real_context_is_learnt_through_the_compatible_apis_too(ollama):
    for model in (OpenAIModel("smol", base_url=f"{ollama}/v1"), AnthropicModel("smol", base_url=ollama)):
        assert asyncio.run(model.context_limit(5000)) == 4096


def test_the_first_fact_is_not_silently_lost_past_the_real_context(ollama):
    agent, seen = Agent(model=OllamaModel("smol", base_url=ollama, max_tokens=12, temperature=0)), []
    filler = "The orchard has many old trees, and the weather was mild that year. " * 80
    for text in ["The gate code is 7391.", *[filler] * 4]:
        asyncio.run(agent.listen(text, seen.append))
    counts = [event.usage.input_tokens for event in seen if event.type == "model_finished"]
    assert agent.context_use().limit == 4096
    assert max(counts) < 4000 < 4 * (counts[1] - counts[0])
    assert any(event.type == "notice" and "Summarised" in event.text for event in seen)
    assert "The gate code is 7391." in [message for message in agent.messages if message.kind == "summary"][-1].text


def test_ollama_refuses_an_overflow_that_our_estimate_missed(ollama):
    async def send():
        request = Request("", [Message("user", "miti " * 5000)])
        return [chunk async for chunk in OllamaModel("smol", base_url=ollama, max_tokens=1).stream(request)]

    with pytest.raises(ContextOverflowError):
        asyncio.run(send())
