import pytest

from generalagent.errors import SettingsError
from generalagent.llm import choose_model
from generalagent.settings import Settings


@pytest.fixture
def chosen(closed_port):
    """Gives the provider and the name of the model that some settings lead to."""

    def choose(name=None, **values):
        settings = Settings.from_layers([("test", {"OLLAMA_HOST": closed_port} | values)])
        model = choose_model(settings, name)
        return model.provider, model.name

    return choose


def test_the_provider_is_the_one_whose_key_is_set(chosen):
    assert chosen(ANTHROPIC_API_KEY="k") == ("anthropic", "claude-sonnet-5-6")


def test_a_claude_model_goes_to_anthropic_when_both_keys_are_set(chosen):
    assert chosen("claude-x", ANTHROPIC_API_KEY="k", OPENAI_API_KEY="k") == ("anthropic", "claude-x")


def test_for_azure_the_name_is_the_deployment(chosen, server):
    assert chosen("d", AZURE_OPENAI_API_KEY="k", AZURE_OPENAI_ENDPOINT=server.root) == ("azure", "d")


def test_with_no_key_it_is_ollamas_latest_chat_model(chosen, server):
    server.pages["/api/tags"] = (200, {"models": [{"name": "nomic-embed-text"}, {"name": "qwen3:8b"}]})
    assert chosen(OLLAMA_HOST=server.root) == ("ollama", "qwen3:8b")


def test_a_named_provider_needs_its_own_key(chosen):
    with pytest.raises(SettingsError, match="ANTHROPIC_API_KEY"):
        chosen(GENERALAGENT_PROVIDER="anthropic", OPENAI_API_KEY="k")
