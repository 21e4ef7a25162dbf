from types import SimpleNamespace

import openai
import pytest

from tests.support import python
from tests.support.project import EVENTS, events_in, openai_client, serving, streamed_text
from tests.support.server import Refusal, Say

LOW = Say("Looking.", calls=[("low_stock", {"below": 5})])
ASK = {"messages": [{"role": "system", "content": "Say {{ little }}."}, {"role": "user", "content": "What is low?"}]}
HI = [{"role": "user", "content": "Hi"}]


def touch(path):
    return python(f"open('{path}', 'w')")


@pytest.fixture(scope="class")
def client(class_shop, class_model):
    """A server that has AUTO_RUN in its environment, but not the flag."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTO_RUN", "y")
        with serving() as running:
            yield running


@pytest.fixture(scope="class")
def first(client, class_model):
    """A turn that calls a task, with every option set."""
    class_model.say(LOW, "Quince.")
    options = {"include_tool_messages": True, "temperature": 0.5, "max_tokens": 99}
    messages = client.post("/completions", json=ASK | options).json()["messages"]
    return SimpleNamespace(messages=messages, requests=class_model.requests[-2:], prompt=class_model.last)


@pytest.fixture(scope="class")
def second(client, class_model, first):
    """A streamed turn with no options, whose history is the first turn's messages."""
    class_model.say(LOW, "Yes, quince.")
    history = [*ASK["messages"], *first.messages, {"role": "user", "content": "Sure?"}]
    *texts, result = events_in(client.post("/completions", json={"messages": history}, headers=EVENTS))
    return SimpleNamespace(texts=texts, result=result, request=class_model.requests[-1])


@pytest.mark.xdist_group("server-completions")
class TestTheChatEndpoints:
    def test_tool_messages_are_given_when_asked_for(self, first):
        assert [message["role"] for message in first.messages] == ["assistant", "tool", "assistant"]

    def test_a_tool_message_holds_the_tasks_result(self, first):
        assert "quince" in first.messages[1]["content"]

    def test_a_system_message_reaches_the_model_as_written(self, first):
        assert "Say {{ little }}." in first.prompt

    @pytest.mark.parametrize(("name", "value"), [("temperature", 0.5), ("max_tokens", 99)])
    def test_an_option_reaches_the_model(self, first, name, value):
        assert first.requests[0][name] == value

    def test_the_text_of_every_reply_is_streamed(self, second):
        assert "".join(event["text"] for event in second.texts) == "Looking.Yes, quince."

    def test_tool_messages_are_left_out_by_default(self, second):
        assert len(second.result["messages"]) == 1

    def test_an_option_does_not_outlast_its_request(self, second):
        assert "temperature" not in second.request

    def test_a_conversation_does_not_outlast_its_request(self, client, class_model, second):
        class_model.say("Hello.")
        openai_client(client).chat.completions.create(model="any", messages=HI)
        assert "Sure?" not in class_model.last

    def test_the_openai_client_gets_a_whole_answer(self, client, class_model):
        class_model.say("Hello.")
        answer = openai_client(client).chat.completions.create(model="any", messages=HI)
        assert answer.choices[0].message.content == "Hello."

    def test_the_openai_client_is_told_when_a_reply_breaks_off(self, client, class_model):
        class_model.say(Say("Half of it", finish="drop"))
        with pytest.raises(openai.APIError, match="broke off"):
            streamed_text(client, ASK["messages"])

    def test_the_models_refusal_is_502_whatever_its_own_status(self, client, class_model):
        class_model.say(Refusal(401, "Wrong key."))
        assert client.post("/completions", json=ASK).status_code == 502

    def test_adhoc_is_refused_before_the_model_is_asked(self, client, class_model):
        asked = len(class_model.requests)
        assert client.post("/run_adhoc", json={"input": "count"}).status_code == 403
        assert len(class_model.requests) == asked

    def test_a_python_block_does_not_run(self, client, class_model, project):
        class_model.say(touch(project / "ran"))
        assert client.post("/completions", json=ASK).ok
        assert not (project / "ran").exists()


@pytest.fixture(scope="class")
def auto_run_client(class_shop, class_model):
    with serving("--auto-run") as running:
        yield running


@pytest.mark.xdist_group("server-auto-run")
class TestWithTheAutoRunFlag:
    def test_adhoc_runs_fresh_code(self, auto_run_client, class_model):
        class_model.say(python("def run(): return len(load_orders())"))
        assert auto_run_client.post("/run_adhoc", json={"input": "count"}).json()["result"] == 40

    def test_adhoc_that_cannot_be_compiled_is_422(self, auto_run_client, class_model):
        class_model.say("That needs email.")
        assert auto_run_client.post("/run_adhoc", json={"input": "mail"}).status_code == 422

    def test_a_python_block_runs(self, auto_run_client, class_model, project):
        class_model.say(touch(project / "ran"), "Done.")
        assert auto_run_client.post("/completions", json=ASK).ok
        assert (project / "ran").exists()
