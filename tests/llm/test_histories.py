"""No history becomes one that a provider refuses for good."""

import asyncio
import random
from contextlib import suppress

import pytest

from generalagent import Agent, events
from generalagent.errors import ModelError
from generalagent.llm import Request
from generalagent.messages import Message, ToolCall
from generalagent.tools import Tool
from tests.llm.providers import SERVICES, add, chunks_of, model_at, notices, run
from tests.support import released
from tests.support.protocols import Refusal
from tests.support.server import Say

TOOLS = [Tool.of(add).as_json()]
ADD = ("add", {"a": 1, "b": 2})
GO = Message("user", "go")


def calling(*ids, **fields):
    return Message("assistant", "", calls=tuple(ToolCall(id, "add", "{}") for id in ids), **fields)


def result(id, text="3", status="done"):
    return Message("tool", text, "result", name="add", status=status, call_id=id)


THINKING = {"anthropic": "m", "thinking": [{"type": "thinking", "thinking": "Hm.", "signature": "old"}]}
ITEMS = {"responses": "m", "items": [{"type": "reasoning", "id": "rs_0"}]}
HISTORIES = {
    "empty reply": [GO, Message("assistant", ""), GO, Message("assistant", " \n"), GO],
    "empty message": [Message("user", ""), Message("assistant", "What?"), Message("user", " ")],
    "empty result": [GO, calling("a"), result("a", "", "failed")],
    "failure after a result": [GO, calling("a"), result("a"), GO],
    "empty reply after a result": [GO, calling("a"), result("a"), Message("assistant", ""), GO],
    "call with no result": [GO, calling("a", "b"), result("b"), GO],
    "result with no call": [GO, result("a"), GO],
    "results out of order": [GO, calling("a", "b"), GO, result("b"), result("a")],
    "repeated ids": [GO, calling("a", "a"), result("a"), result("a"), calling("a"), result("a")],
    "odd ids": [GO, calling("", "x" * 200, "a.b", "a:b"), *map(result, ["", "x" * 200, "a.b", "a:b"])],
    "reply first": [Message("assistant", "Hello."), Message("assistant", "Anyone?"), GO],
    "thinking of format 1": [GO, calling("a", native=THINKING), result("a")],
    "items of format 1": [GO, calling("a", native=ITEMS), result("a")],
}


@pytest.mark.parametrize("service", SERVICES)
def test_every_odd_history_is_taken(server, service):
    server.default = "ok"
    model = model_at(server, service)

    async def refused():
        names = []
        for name, messages in HISTORIES.items():
            try:
                [chunk async for chunk in model.stream(Request("", messages, TOOLS))]
            except ModelError as error:
                names.append((name, str(error)))
        return names

    assert asyncio.run(refused()) == []


def test_a_nul_is_sent_as_its_symbol(server):
    server.default = "ok"
    chunks_of(model_at(server, "openai"), Request("", [Message("user", "a\0b", attached="c\0d")]))
    assert server.requests[0]["messages"][-1]["content"] == "a␀b\n\nc␀d"


@pytest.mark.parametrize("service", SERVICES)
def test_calls_of_another_provider_stay_calls(server, service):
    server.default = "ok"
    messages = [GO, calling("x" * 70), result("x" * 70), GO, calling("b"), result("b")]
    chunks_of(model_at(server, service), Request("", messages, TOOLS))
    assert "I called" not in server.last


def test_each_result_stays_with_its_call_when_ids_repeat(server):
    server.default = "ok"
    messages = [GO, calling("a", "a"), result("a", "first"), result("a", "second")]
    chunks_of(model_at(server, "chat"), Request("", messages, TOOLS))
    _, reply, *results = server.requests[-1]["messages"]
    by_id = {each["tool_call_id"]: each["content"] for each in results}
    assert [by_id[call["id"]] for call in reply["tool_calls"]] == ["first", "second"]


class TestCallsThatAreRefusedForAnUnknownReason:
    @pytest.fixture
    def seen(self, server):
        def picky(body):
            is_refused = '"a": 1' in str([message.get("tool_calls") for message in body["messages"]])
            return Refusal(400, "Odd function call.") if is_refused else Say(calls=[("add", {"a": 5, "b": 6})])

        server.say(Say(calls=[ADD]), picky, picky, "Done.")
        seen = []
        run(Agent(tools=[add]), seen)
        return seen

    def test_go_as_text(self, server, seen):
        assert "[add result]\\n3" in server.last

    def test_leave_later_calls_as_they_are(self, server, seen):
        assert server.requests[-1]["messages"][-1]["role"] == "tool"

    def test_are_mentioned(self, seen):
        assert "gets them as text" in notices(seen)[0]


@pytest.mark.parametrize("service", ["anthropic", "mistral", "deepseek", "gemini", "responses"])
def test_a_released_workspace_goes_on(server, project, service):
    server.default = "Fine."
    agent = Agent.default(released.unpack("killed-in-action", project), model=model_at(server, service), tools=[add])
    answer = run(agent).text
    agent.close()
    assert answer == "Fine."


class Walk:
    """Does things at random to one conversation. Only a scripted fault may make a turn fail."""

    FAULT = "A scripted fault."

    def __init__(self, server, folder, seed):
        self.server = server
        self.folder = folder
        self.chance = random.Random(seed)
        self.services = self.chance.sample(SERVICES, len(SERVICES))
        self.agent = None
        self.interrupts_text = False
        server.default = Say("Fine.", reasoning="So.")

    def model(self):
        return model_at(self.server, self.service, stream=self.chance.random() < 0.7)

    async def move_to(self, service):
        self.service = service
        if self.agent:
            self.agent.model = self.model()
        else:
            await self.resume()

    async def resume(self):
        async def slow():
            self.agent.interrupt()
            await asyncio.sleep(60)

        def silent():
            return ""

        if self.agent:
            await self.agent.aclose()
        prompt = f"It is day {self.chance.randrange(3)}."
        tools = self.chance.choice([[add, slow, silent]] * 4 + [[]])
        self.agent = Agent(self.folder, model=self.model(), tools=tools, system_prompt=prompt)

    def reply(self):
        thought = self.chance.choice(["", "Pondering."])
        calls = self.chance.choices([ADD, ADD, ("silent", {}), ("slow", {}), ("no.such", {})], k=2)
        return self.chance.choice(
            [
                Say("", calls=calls, reasoning=thought),
                Say("Adding.", calls=calls[:1], reasoning=thought),
                Say(self.chance.choice(["", " \n"]), reasoning=thought),
                Say("", calls=calls, reasoning=thought, finish="length"),
                Refusal(401, self.FAULT),
                Refusal(503, self.FAULT, {"Retry-After": "0"}) if self.service != "ollama" else Say("Hm."),
            ]
        )

    def listen(self, event):
        if self.interrupts_text and isinstance(event, events.Text | events.Reasoning):
            self.interrupts_text = False
            self.agent.interrupt()

    async def turn(self):
        self.server.say(*(self.reply() for _ in range(self.chance.randint(1, 3))))
        self.interrupts_text = self.chance.random() < 0.15
        try:
            await self.agent.listen("go", self.listen)
        except ModelError as error:
            if not any(words in str(error) for words in (self.FAULT, "empty replies", "keeps ending")):
                raise
        self.interrupts_text = False
        self.server.say()

    async def summarise(self):
        self.server.say(self.chance.choice(["So far, sums.", "", Refusal(401, self.FAULT)]))
        with suppress(ModelError):
            await self.agent.compact(self.listen)
        self.server.say()

    async def answers(self):
        """Visit every service, and give the answer of a plain turn at each."""
        answers = []
        for service in self.services:
            await self.move_to(service)
            steps = [self.turn] * 5 + [self.summarise, self.resume, self.undo, self.redo]
            for step in self.chance.choices(steps, k=3):
                await step()
            answers.append((await self.agent.listen("And now?", self.listen)).text)
            await self.turn()  # however that ends, the next service has to take it
        await self.agent.aclose()
        return answers

    async def undo(self):
        await self.agent.undo()

    async def redo(self):
        await self.agent.redo()


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_every_service_takes_the_history(server, tmp_path, seed):
    answers = asyncio.run(Walk(server, tmp_path / "workspace", seed).answers())
    assert answers == ["Fine."] * len(SERVICES)
