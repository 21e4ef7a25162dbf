import pytest

from generalagent import Agent
from generalagent.llm.ollama_server import address
from tests.llm.providers import run


@pytest.mark.parametrize(
    ("host", "url"),
    [
        (None, "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        ("[::1]", "http://[::1]:11434"),
        ("https://example.org/v1/", "https://example.org"),
    ],
)
def test_the_host_setting_becomes_a_whole_url(host, url):
    assert address(host) == url


@pytest.mark.xdist_group("llm-real-context")
class TestALongConversation:
    @pytest.fixture(scope="class", params=["ollama", "openai"])
    @classmethod
    def ollama(cls, request, own_server):
        with own_server() as server, pytest.MonkeyPatch.context() as patch:
            patch.setenv("GENERALAGENT_PROVIDER", request.param)
            patch.setenv("OLLAMA_HOST", server.root)
            server.pages["/api/ps"] = (200, {"models": [{"name": "m:latest", "context_length": 4096}]})
            server.default = "word " * 400
            agent = Agent(model="m")
            for _ in range(15):
                run(agent)
            agent.close()
            return server

    def test_fits_the_real_context(self, ollama):
        assert max(len(str(request).split()) for request in ollama.requests) < 4096

    def test_is_summarised(self, ollama):
        assert "[summary]" in ollama.last
