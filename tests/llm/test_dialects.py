"""Compatible services: what they add to a reply, and the parameters and APIs that they lack."""

import pytest

from generalagent import Agent
from generalagent.errors import ModelError
from generalagent.llm import AzureModel, OpenAIModel, Request
from generalagent.messages import Message
from tests.llm.providers import PROVIDERS, add, ask, chunks_of, model_at, notices, run
from tests.support import KEY, shell
from tests.support.dialects import DIALECTS, signature
from tests.support.protocols import Refusal
from tests.support.server import Say

HELLO = Request("", [Message("user", "go")])
ADDING = Say("Adding.", calls=[("add", {"a": 1, "b": 2})], reasoning="Pondering")


def paths(server):
    return [path.partition("?")[0].rpartition("/")[2] for path, _, _ in server.seen]


def whole(message):
    return {"choices": [{"message": message, "finish_reason": "stop"}]}


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("service", "sent_back"),
    [
        ("gemini", signature("add")),
        ("deepseek", '"reasoning_content": "Pondering"'),
        ("openrouter", '"reasoning_details": [{"type": "reasoning.text", "text": "Pondering"'),
        ("mistral", '"thinking": [{"type": "text", "text": "Pondering"}]'),
    ],
)
def test_what_came_with_a_call_goes_back(server, service, sent_back, stream):
    server.say(ADDING, "Done.")
    ask(model=model_at(server, service, stream=stream), tools=[add])
    assert sent_back in server.last


@pytest.mark.parametrize("service", DIALECTS)
def test_a_service_refuses_nothing_twice(server, service):
    agent = Agent(model=model_at(server, service), tools=[add])
    server.say(ADDING, "Done.", ADDING, "Done.")
    run(agent)
    server.requests.clear()
    run(agent)
    assert len(server.requests) == 2


def test_details_that_the_provider_behind_openrouter_refuses_are_dropped(server):
    native = {"chat": "openrouter", "fields": {"reasoning_details": [{"format": "another"}]}}
    messages = [*HELLO.messages, Message("assistant", "Hi.", native=native), *HELLO.messages]
    server.default = "ok"
    assert "ok" in chunks_of(model_at(server, "openrouter"), Request("", messages))


def test_content_in_parts_is_whole(server):
    server.say(whole({"content": [{"type": "text", "text": "One, "}, {"type": "reference"}, "two."]}))
    assert ask().text == "One, two."


def test_calls_with_neither_ids_nor_numbers_stay_apart(server):
    calls = [{"id": "", "function": {"name": "add", "arguments": {"a": a, "b": 1}}} for a in (1, 2)]
    server.say(whole({"tool_calls": calls}), "Done.")
    assert [used.output for used in ask(tools=[add]).used_tools] == ["2", "3"]


def test_a_block_that_opens_the_second_item_of_responses_runs(server, project):
    said = [("commentary", "Making it."), ("final_answer", shell("touch made"))]
    items = [{"type": "message", "phase": p, "content": [{"type": "output_text", "text": t}]} for p, t in said]
    server.say({"output": items}, "Done.")
    agent = Agent.default(model=PROVIDERS["responses"](server), auto_run=True)
    run(agent)
    agent.close()
    assert (project / "made").exists()


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    "failure",
    [
        Refusal(200, "Provider returned error. Retry in 0s.", code=502),
        {"object": "error", "message": "Retry in 0s.", "code": 503},
        {"choices": [{"error": {"code": 502, "message": "Retry in 0s."}, "finish_reason": "error"}]},
    ],
)
def test_a_passing_fault_with_status_200_is_retried(server, failure, stream):
    server.say(failure, "Fine.")
    assert ask(model=OpenAIModel(stream=stream)).text == "Fine."


@pytest.mark.parametrize("stream", [True, False])
def test_a_lasting_fault_with_status_200_is_named(server, model, stream):
    server.say(Refusal(200, "insufficient_quota", code=402))
    with pytest.raises(ModelError, match="no quota left"):
        ask(model=model(stream=stream))


def refusing(name, words):
    return lambda body: Refusal(400, words) if name in body else "ok"


class TestARefusedSamplingParameter:
    @pytest.fixture(params=["chat", "responses", "azure", "anthropic"])
    def seen(self, request, server):
        server.default = refusing("top_p", "Unsupported parameter: 'top_p' is not supported with this model.")
        agent = Agent(model=PROVIDERS[request.param](server, top_p=0.5, top_k=3))
        seen = []
        run(agent, seen)
        run(agent, seen)
        return seen

    def test_is_mentioned_once(self, seen):
        assert notices(seen) == ["m refused the parameter top_p, so it is left out."]

    def test_is_sent_once(self, server, seen):
        assert ["top_p" in body for body in server.requests] == [True, False, False]

    def test_leaves_the_others(self, server, seen):
        assert server.requests[-1]["top_k"] == 3


def test_a_parameter_that_only_the_errors_field_names_is_dropped(server):
    server.say(Refusal(400, "Only the default is supported.", param="temperature"), "ok")
    assert ask(model=OpenAIModel(temperature=0)).text == "ok"


def test_a_refused_effort_is_dropped_from_responses(server):
    server.default = refusing("reasoning", "Unsupported parameter: 'reasoning.effort'")
    assert ask(model=PROVIDERS["responses"](server, reasoning_effort="low")).text == "ok"


def test_a_parameter_stays_if_leaving_it_out_did_not_help(server):
    model = OpenAIModel(temperature=0)
    server.say(Refusal(400, "Bad input: {'temperature': 0}"), Refusal(400, "Bad input: {}"), "ok")
    with pytest.raises(ModelError):
        chunks_of(model, HELLO)
    chunks_of(model, HELLO)
    assert "temperature" in server.requests[-1]


@pytest.mark.parametrize("name", ["tools", "max_tokens"])
def test_tools_and_limits_are_never_dropped(server, name):
    server.default = refusing(name, f"Unsupported parameter: '{name}'")
    with pytest.raises(ModelError):
        ask(model=OpenAIModel(max_tokens=9), tools=[add])


def test_an_old_azure_gets_the_limit_under_its_old_name(server):
    server.default = refusing("max_completion_tokens", "Unrecognized request argument: max_completion_tokens")
    ask(model=PROVIDERS["azure-dated"](server, max_tokens=9))
    assert server.requests[-1]["max_tokens"] == 9


class TestTheOtherApi:
    @pytest.mark.parametrize("provider", ["chat", "azure", "azure-dated"])
    @pytest.mark.parametrize(
        "refusal",
        [
            Refusal(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
            Refusal(404, "This is not a chat model."),
            Refusal(400, "The chatCompletion operation does not work with the specified model."),
            Refusal(400, "No.", code="OperationNotSupported"),
            Refusal(404, "Not Found"),
        ],
    )
    def test_responses_is_used_from_then_on(self, server, provider, refusal):
        server.say(refusal, "ok", "ok")
        model = PROVIDERS[provider](server)
        chunks_of(model, HELLO)
        chunks_of(model, HELLO)
        assert paths(server) == ["completions", "responses", "responses"]

    @pytest.mark.parametrize(
        "refusal",
        [
            Refusal(404, "Resource not found", code="404"),
            Refusal(400, "Azure OpenAI Responses API is enabled only for api-version 2025-03-01-preview and later"),
            Refusal(400, "The requested model 'm' is not supported with the Responses API.", code="model_not_found"),
        ],
    )
    def test_chat_is_used_from_then_on(self, server, refusal):
        server.say(refusal, ADDING, "Done.")
        ask(model=PROVIDERS["azure"](server), tools=[add])
        assert paths(server) == ["responses", "completions", "completions"]

    def test_a_version_from_before_responses_is_not_asked_for_it(self, server):
        server.default = "ok"
        ask(model=AzureModel("m", base_url=server.root, api_key=KEY, api_version="2024-10-21"), tools=[add])
        assert paths(server) == ["completions"]

    def test_is_not_used_against_the_users_choice(self, server):
        server.say(Refusal(404, "Not Found"), "ok")
        with pytest.raises(ModelError):
            ask(model=OpenAIModel(api="chat"))

    def test_is_tried_once(self, server):
        server.default = Refusal(404, "Not Found")
        with pytest.raises(ModelError, match="OPENAI_API_BASE"):
            ask()
        assert paths(server) == ["completions", "responses"]


class TestAnthropicsOutputLimit:
    def limits(self, server, *refusals, **options):
        """The limit in each request, over two turns."""
        server.say(*refusals, "ok", "ok")
        model = PROVIDERS["anthropic"](server, **options)
        chunks_of(model, HELLO)
        chunks_of(model, HELLO)
        return [body["max_tokens"] for body in server.requests]

    def test_leaves_room_for_thinking(self, server):
        assert self.limits(server) == [64_000, 64_000]

    def test_leaves_room_after_a_large_budget(self, server):
        assert self.limits(server, thinking={"type": "enabled", "budget_tokens": 100_000})[0] == 116_000

    def test_comes_down_to_a_models_own(self, server):
        refusal = Refusal(400, "max_tokens: 64000 > 8192, which is the maximum for claude-3-5-haiku-20241022")
        assert self.limits(server, refusal) == [64_000, 8192, 8192]

    def test_comes_down_for_one_request_that_nearly_fills_the_context(self, server):
        refusal = Refusal(400, "input length and `max_tokens` exceed context limit: 150000 + 64000 > 200000")
        assert self.limits(server, refusal) == [64_000, 16_000, 64_000]

    def test_is_never_changed_if_the_user_set_it(self, server):
        with pytest.raises(ModelError, match="max_tokens"):
            self.limits(server, Refusal(400, "max_tokens: 9000 > 8192"), max_tokens=9000)


def test_a_reply_of_only_calls_goes_back_with_no_text_if_an_empty_one_is_refused(server):
    refusal = Refusal(400, "messages: text content blocks must be non-empty")
    server.say(Say(calls=ADDING.calls), refusal, "Done.")
    ask(tools=[add])
    assert server.requests[-1]["messages"][-2]["content"] is None


def test_a_number_as_the_id_of_a_call_goes_back_as_text(server):
    server.say(whole({"tool_calls": [{"id": 7, "function": {"name": "add", "arguments": {"a": 1, "b": 2}}}]}), "Done.")
    ask(tools=[add])
    assert server.requests[-1]["messages"][-1]["tool_call_id"] == "7"


@pytest.mark.parametrize("stream", [True, False])
def test_half_a_character_in_the_reasoning_does_not_fail_the_turn(server, stream):
    server.say(whole({"content": "Done.", "reasoning_content": "Hm \ud83d"}))
    assert ask(model=PROVIDERS["chat"](server, stream=stream)).text == "Done."


def test_a_bare_complaint_with_status_200_is_passed_on(server):
    server.say({"detail": "Model is not loaded"})
    with pytest.raises(ModelError, match="Model is not loaded"):
        ask()


def test_a_web_page_in_place_of_a_reply_is_named(site):
    site.pages["/chat/completions"] = (200, "text/html", b"<html>Log in</html>")
    with pytest.raises(ModelError, match=r"web page.*OPENAI_API_BASE"):
        chunks_of(OpenAIModel("m", base_url=site.url), HELLO)
