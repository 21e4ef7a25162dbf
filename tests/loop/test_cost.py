"""Money: what each request costs, the workspace's total, the limit, and the price tier."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import genai_prices
import pytest

from generalagent.agent import Agent
from generalagent.errors import ModelError, NoToolsError, SettingsError, TransientError
from generalagent.interpreter import PythonInterpreter
from generalagent.llm.base import Finish
from generalagent.llm.cache import Cache
from generalagent.llm.prices import listing_of
from generalagent.llm.tokens import message_tokens
from generalagent.messages import Message, Usage
from generalagent.testing import ScriptedModel, tool_call

GPT = "gpt-6.2-sol"
CLAUDE = "claude-sonnet-5-6"
COUNTS = Usage(1000, 100)


def price(name=GPT, input_tokens=1000, output_tokens=100, **counts):
    usage = genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens, **counts)
    return float(genai_prices.calc_price(usage, name).total_price)


class Priced(ScriptedModel):
    def __init__(self, *replies, name=GPT, usage=COUNTS, **options):
        super().__init__(replies, **options)
        self.name = name
        self.usage = usage

    async def stream(self, request):
        async for chunk in super().stream(request):
            yield replace(chunk, usage=self.usage) if isinstance(chunk, Finish) else chunk


def count() -> int:
    return 1


CALL = [tool_call("count")]


def ask(agent, text="Hello"):
    return asyncio.run(agent.run(text, None))


def working(model, **options):
    return Agent(model=model, tools=[count], **options)


def listing(name, base_url="http://127.0.0.1:1/v1", provider="openai"):
    return listing_of(SimpleNamespace(name=name, base_url=base_url, provider=provider))


@pytest.mark.parametrize(
    "model",
    [
        {"name": "plum-1"},
        {"name": "gpt-plum"},
        {"name": "gpt-oss-20b"},
        {"name": "deepseek-r1"},
        {"name": GPT, "provider": "ollama"},
        {"name": GPT, "provider": "local"},
    ],
)
def test_an_unknown_or_local_model_has_no_price(model):
    assert listing(**model) is None


def test_an_open_model_has_the_price_of_its_host():
    assert listing("openai/gpt-oss-20b", "https://api.groq.com/openai/v1").cost(COUNTS) > 0


def test_the_cache_has_its_own_rates():
    usage = Usage(1000, 100, cached_tokens=600, cache_write_tokens=300)
    assert listing(CLAUDE).cost(usage) == price(CLAUDE, cache_read_tokens=600, cache_write_tokens=300)


def test_counts_that_do_not_add_up_are_priced_all_the_same():
    assert listing(GPT).cost(Usage(5, 100, cached_tokens=1000)) == price(cache_read_tokens=1000)


def test_an_unknown_model_gives_no_cost():
    assert ask(Agent(model=ScriptedModel("Hi"))).cost is None


def test_requests_that_together_pass_a_tier_are_each_priced_below_it():
    result = ask(working(Priced(CALL, "Done", usage=Usage(200_000, 100))))
    assert result.cost == pytest.approx(2 * price(input_tokens=200_000))


def test_a_request_past_a_tier_pays_the_higher_rate():
    assert ask(Agent(model=Priced("Hi", usage=Usage(300_000, 100)))).cost == price(input_tokens=300_000)


def test_a_reply_with_no_counts_is_estimated():
    result = ask(Agent(model=Priced("Hi", usage=None)))
    assert result.cost == pytest.approx(price(GPT, result.usage.input_tokens, result.usage.output_tokens))


def test_each_model_has_its_own_price():
    agent = Agent(model=Priced("Hi"))
    ask(agent)
    agent.model = Priced("Hi", name="gpt-4o")
    ask(agent)
    assert agent.cost == pytest.approx(price() + price("gpt-4o"))


def test_a_reply_from_the_cache_is_free(tmp_path):
    model = Priced("Hi")
    model.cache = Cache(tmp_path / "replies.db")
    ask(Agent(model=model))
    assert ask(Agent(model=model)).cost == 0


def test_a_summary_on_request_is_paid_for():
    agent = Agent(model=Priced("One", "Two", "Summary"))
    ask(agent)
    ask(agent)
    asyncio.run(agent.compact([].append))
    assert agent.cost == pytest.approx(3 * price())


def test_a_refused_try_is_free():
    assert ask(Agent(model=Priced(TransientError("Busy."), "Hi"))).cost == price()


def test_a_turn_that_fails_is_paid_for():
    agent = working(Priced(CALL, ModelError("No.")))
    with pytest.raises(ModelError):
        ask(agent)
    assert agent.cost == price()


def test_an_interrupted_reply_is_paid_for():
    class Stalling(Priced):
        async def stream(self, request):
            yield "Once upon a time\n"
            agent.interrupt()
            await asyncio.Future()

    agent = Agent(model=Stalling())
    assert ask(agent).cost > 0


def test_the_total_survives_a_resume(tmp_path):
    for _ in range(2):
        agent = Agent(tmp_path / "w", model=Priced("Hi"))
        ask(agent)
        agent.close()
    assert Agent(tmp_path / "w").cost == pytest.approx(2 * price())


def test_undo_refunds_nothing():
    agent = Agent(model=Priced("Hi"))
    ask(agent)
    asyncio.run(agent.undo())
    assert agent.cost == price()


def test_a_priced_model_that_refused_tools_is_not_offered_them_in_the_next_turn():
    model = Priced(NoToolsError("No tools."), "Hi", "Hi")
    agent = Agent(model=model, tools=[count], output_interpreters=[PythonInterpreter(tools=[count])])
    ask(agent)
    ask(agent)
    assert not model.requests[-1].tools


class TestLimit:
    def test_it_stops_the_turn(self):
        assert ask(working(Priced(*[CALL] * 9), max_cost=price())).stop_reason == "max_cost"

    def test_nothing_is_sent_once_it_is_reached(self):
        model = Priced(*[CALL] * 9)
        ask(working(model, max_cost=2.5 * price()))
        assert len(model.requests) == 3

    def test_an_answer_that_passes_it_is_kept(self):
        assert ask(Agent(model=Priced("Hi"), max_cost=1e-6)).stop_reason == "done"

    def test_the_next_turn_starts_afresh(self):
        agent = working(Priced(CALL, "Done"), max_cost=price())
        ask(agent)
        assert ask(agent).text == "Done"

    def test_it_is_a_setting(self, monkeypatch):
        monkeypatch.setenv("GENERALAGENT_MAX_COST", "0.000001")
        assert ask(working(Priced(CALL, "Done"))).stop_reason == "max_cost"

    def test_a_model_with_no_price_is_refused(self):
        with pytest.raises(SettingsError, match=r"price of scripted .* is not known"):
            ask(Agent(model=ScriptedModel("Hi"), max_cost=1))

    @pytest.mark.parametrize("value", [0, -1, float("nan"), float("inf"), True, "5"])
    def test_a_bad_value_is_refused(self, value):
        with pytest.raises(ValueError, match="max_cost must be"):
            Agent(max_cost=value)


class TestWindow:
    @pytest.mark.parametrize(
        ("model", "limit"),
        [(Priced(), 1_050_000), (Priced(context_tokens=128_000), 128_000), (Priced(name="plum-1"), 128_000)],
    )
    def test_its_length(self, model, limit):
        assert asyncio.run(Agent(model=model).measure_context()).limit == limit

    def after(self, thousands, **options):
        """A turn that follows that many thousand tokens."""
        pair = [Message("user", "1" * 5000), Message("assistant", "2" * 5000)]
        model = Priced("First", "Second", usage=None, **options)
        result = ask(Agent(model=model, messages=pair * (thousands // 10)))
        return SimpleNamespace(
            result=result, sizes=[sum(map(message_tokens, each.messages)) for each in model.requests]
        )

    def test_below_the_tier_nothing_is_summarised(self):
        assert self.after(250).result.text == "First"

    def test_no_request_passes_the_tier(self):
        assert max(self.after(400).sizes) < 272_000

    def test_the_summary_is_in_the_cost_of_the_turn(self):
        seen = self.after(280)
        assert seen.result.cost > sum(price(GPT, size, 0) for size in seen.sizes)

    def test_a_context_that_the_user_sets_may_pass_the_tier(self):
        assert self.after(400, context_tokens=900_000).sizes[0] > 400_000

    def test_a_long_message_stays_whole_through_its_turn(self):
        model = Priced(CALL, "Done", usage=None)
        ask(working(model), "1" * 400_000)
        assert "1" * 400_000 in model.requests[-1].messages[0].text
