import asyncio

import pytest

from generalagent import Agent
from generalagent.errors import ModelError, SettingsError
from generalagent.llm import AzureModel, OllamaModel, OpenAIModel, choose_model
from generalagent.settings import Settings
from tests.support import KEY, command
from tests.support.protocols import Refusal
from tests.support.server import Say


def ask(**options):
    return asyncio.run(Agent(**options).run("go", None))


def nothing():
    """Do nothing."""


@pytest.mark.parametrize(
    ("provider", "path", "key"),
    [
        ("openai", "/v1/chat/completions", KEY),
        ("anthropic", "/v1/messages", "anthropic-key"),
        ("azure", "/openai/v1/chat/completions", "azure-key"),
        ("ollama", "/api/chat", None),
    ],
)
def test_each_provider_gets_its_own_key_and_no_other(server, provider, path, key):
    server.default = "ok"
    env = dict.fromkeys(["AZURE_OPENAI_ENDPOINT", "ANTHROPIC_BASE_URL", "OLLAMA_HOST"], server.root)
    env |= {"ANTHROPIC_API_KEY": "anthropic-key", "AZURE_OPENAI_API_KEY": "azure-key"}
    done = command("--provider", provider, "-m", "m", "--debug", "hi", env=env)
    ((seen_path, headers, _),) = server.seen
    assert (done.stdout, seen_path) == ("ok\n", path) and '"hi"' in done.stderr and KEY not in done.stderr
    assert [each for each in (KEY, "anthropic-key", "azure-key") if each in str(headers)] == [key] * bool(key)
    assert ("cache_control" in server.last) == (provider == "anthropic")


def test_an_endpoint_given_in_code_does_not_get_the_environments_key(server):
    server.default = "ok"
    ask(model=OpenAIModel("m", base_url=server.url))
    assert KEY not in str(server.seen[0][1])


def test_the_provider_is_the_one_whose_key_is_set_or_else_ollama(server, closed_port):
    def chosen(name=None, **values):
        model = choose_model(Settings.from_layers([("test", {"OLLAMA_HOST": closed_port} | values)]), name)
        return model.provider, model.name

    assert chosen(ANTHROPIC_API_KEY="k") == ("anthropic", "claude-sonnet-5-6")
    assert chosen("claude-x", ANTHROPIC_API_KEY="k", OPENAI_API_KEY="k") == ("anthropic", "claude-x")
    assert chosen("d", AZURE_OPENAI_API_KEY="k", AZURE_OPENAI_ENDPOINT=server.root) == ("azure", "d")
    server.pages["/api/tags"] = (200, {"models": [{"name": "nomic-embed-text"}, {"name": "qwen3:8b"}]})
    assert chosen(OLLAMA_HOST=server.root) == ("ollama", "qwen3:8b")
    with pytest.raises(SettingsError, match="ANTHROPIC_API_KEY"):
        chosen(GENERALAGENT_PROVIDER="anthropic", OPENAI_API_KEY="k")


def test_openais_models_behind_a_proxy_get_what_they_ask_for(server):
    server.say(
        Refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        Refusal(400, "Function tools are not supported in /v1/chat/completions. Please use /v1/responses instead."),
        Say(calls=[("nothing", {})]),
        "Done.",
    )
    assert ask(model=OpenAIModel(max_tokens=9), tools=[nothing]).text == "Done."
    assert server.requests[1]["max_completion_tokens"] == 9 and "sealed" in server.last


def test_retries_are_bounded(server):
    server.default = Refusal(503, "Down.", {"Retry-After": "0"})
    with pytest.raises(ModelError, match="tried 5 times"):
        ask()
    server.default = Refusal(429, "Slow down.", {"Retry-After": "3600"})
    with pytest.raises(ModelError, match="3600 s"):
        ask()
    assert len(server.requests) == 6


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_the_history_fits_ollamas_real_context(server, monkeypatch, provider):
    monkeypatch.setenv("GENERALAGENT_PROVIDER", provider)
    monkeypatch.setenv("OLLAMA_HOST", server.root)
    server.pages["/api/ps"] = (200, {"models": [{"name": "m:latest", "context_length": 4096}]})
    server.default = "word " * 400
    agent = Agent(model="m")
    for _ in range(15):
        asyncio.run(agent.run("go", None))
    assert max(len(str(request).split()) for request in server.requests) < 4096 and "[summary]" in server.last


def test_the_cache_setting_covers_replies_and_embeddings(server, project, tmp_path):
    (project / "a").write_text("plums")
    server.default = "Red."
    env = {"LLM_CACHE": "yes", "LLM_CACHE_PATH": str(tmp_path / "cache.db"), "EMBEDDING_MODEL": "e"}
    for _ in range(2):
        assert command("```read\na\n```\nWhat colour?", env=env).stdout == "Red.\n"
        assert len(server.requests) == 3


def test_a_rate_limit_that_mentions_billing_is_still_retried(server):
    server.say(Refusal(429, "Upgrade at /settings/billing", {"Retry-After": "0"}, code="rate_limit_exceeded"), "ok")
    assert ask().text == "ok"


def test_credentials_that_the_sdks_find_by_themselves_stay_at_home(server, monkeypatch):
    for name in ("OLLAMA_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, "not-for-them")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer not-for-them")
    server.default = "ok"
    ask(model=OllamaModel("m", base_url=server.root))
    ask(model=AzureModel("m", base_url=server.root, api_key="k", reasoning_effort="low"), tools=[nothing])
    assert "not-for-them" not in "".join(str(headers) for _, headers, _ in server.seen)
    assert server.requests[-1]["reasoning"] == {"effort": "low"}
