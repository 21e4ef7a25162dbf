from types import SimpleNamespace

import pytest

from generalagent.errors import ContextOverflowError, ModelError
from generalagent.llm import AzureModel, OpenAIModel, Request
from generalagent.messages import Message
from generalagent.tools import Tool
from tests.llm.providers import add, ask, chunks_of
from tests.support.protocols import Refusal
from tests.support.server import Say


def request_with_a_tool():
    return Request("", [Message("user", "go")], [Tool.of(add).as_json()])


@pytest.mark.xdist_group("llm-proxy")
class TestOpenAIsModelsBehindAProxy:
    @pytest.fixture(scope="class")
    @classmethod
    def turn(cls, own_server):
        with own_server() as server:
            server.say(
                Refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
                Refusal(400, "Function tools are not supported in /v1/chat/completions. Please use /v1/responses."),
                Say(calls=[("add", {"a": 1, "b": 2})]),
                "Done.",
            )
            return SimpleNamespace(result=ask(model=OpenAIModel(max_tokens=9), tools=[add]), server=server)

    def test_answer(self, turn):
        assert turn.result.text == "Done."

    def test_get_the_limit_under_the_name_that_they_ask_for(self, turn):
        assert turn.server.requests[1]["max_completion_tokens"] == 9

    def test_get_their_reasoning_back_through_responses(self, turn):
        assert "sealed" in turn.server.last


def test_an_overflow_that_names_the_other_limit_is_still_an_overflow(server):
    server.say(Refusal(400, "'max_completion_tokens' is too large: the maximum context length is 4096"), "ok")
    with pytest.raises(ContextOverflowError):
        chunks_of(OpenAIModel("m"), request_with_a_tool())


def test_our_own_words_in_an_error_do_not_change_the_api(server):
    server.say(Refusal(404, "No such model"), "ok")
    with pytest.raises(ModelError, match="team/responses was not found"):
        chunks_of(OpenAIModel("team/responses"), request_with_a_tool())


def test_the_reasoning_effort_goes_where_responses_wants_it(server):
    server.default = "ok"
    ask(model=AzureModel("m", base_url=server.root, api_key="k", reasoning_effort="low"), tools=[add])
    assert server.requests[-1]["reasoning"] == {"effort": "low"}
