"""Each key goes to its own provider, and nowhere else."""

from types import SimpleNamespace

import pytest

from generalagent.llm import AzureModel, OllamaModel, OpenAIModel
from tests.llm.providers import ask
from tests.support import KEY, command

KEYS = {"openai": KEY, "anthropic": "anthropic-key", "azure": "azure-key"}
PATHS = {
    "openai": "/v1/chat/completions",
    "anthropic": "/v1/messages",
    "azure": "/openai/v1/chat/completions",
    "ollama": "/api/chat",
}


def headers_sent(server):
    ((_path, headers, _port),) = server.seen
    return headers


@pytest.mark.xdist_group("llm-keys")
class TestTheCommandWithEveryKeySet:
    @pytest.fixture(scope="class", params=PATHS)
    @classmethod
    def run(cls, request, own_server):
        with own_server() as server:
            server.default = "ok"
            env = dict.fromkeys(["AZURE_OPENAI_ENDPOINT", "ANTHROPIC_BASE_URL", "OLLAMA_HOST"], server.root)
            env |= {"ANTHROPIC_API_KEY": KEYS["anthropic"], "AZURE_OPENAI_API_KEY": KEYS["azure"]}
            done = command("--provider", request.param, "-m", "m", "--debug", "hi", env=env)
        return SimpleNamespace(provider=request.param, done=done, server=server)

    def test_prints_the_answer(self, run):
        assert run.done.stdout == "ok\n"

    def test_asks_the_chosen_provider(self, run):
        assert [path for path, _, _ in run.server.seen] == [PATHS[run.provider]]

    def test_sends_that_providers_key_and_no_other(self, run):
        sent = {provider for provider, key in KEYS.items() if key in str(headers_sent(run.server))}
        assert sent == {run.provider} & KEYS.keys()

    def test_logs_the_request(self, run):
        assert 'hi"' in run.done.stderr

    def test_logs_no_key(self, run):
        assert KEY not in run.done.stderr

    def test_asks_only_anthropic_for_caching(self, run):
        assert ("cache_control" in run.server.last) == (run.provider == "anthropic")


def test_an_endpoint_given_in_code_does_not_get_the_environments_key(server):
    server.default = "ok"
    ask(model=OpenAIModel("m", base_url=server.url))
    assert KEY not in str(headers_sent(server))


class TestCredentialsThatTheSdksFindByThemselves:
    @pytest.fixture(autouse=True)
    def environment(self, server, monkeypatch):
        server.default = "ok"
        for name in ("OLLAMA_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "not-for-them")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer not-for-them\nX-Team: not-for-them")

    def test_do_not_go_to_ollama(self, server):
        ask(model=OllamaModel("m", base_url=server.root))
        assert "not-for-them" not in str(headers_sent(server))

    def test_do_not_replace_the_key_given_for_ollama(self, server):
        ask(model=OllamaModel("m", base_url=server.root, api_key="given"))
        assert headers_sent(server).get_all("authorization") == ["Bearer given"]

    @pytest.mark.parametrize("version", [None, "1"])
    def test_do_not_go_to_azure(self, server, version):
        ask(model=AzureModel("m", base_url=server.root, api_key="given", api_version=version))
        assert "not-for-them" not in str(headers_sent(server))
