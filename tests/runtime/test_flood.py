"""Past what is saved of an output, only what somebody will see is masked."""

import random

import pytest

from generalagent.common.masking import Secrets, StreamMasker
from generalagent.runtime import capture
from generalagent.runtime.backlog import Backlog

KEY = "sk-fake-0123456789abcdefghij"
LINES = "".join(f"line {number} {KEY if number % 7 == 0 else ''}\n" for number in range(60_000))


@pytest.fixture
def collect(monkeypatch, tmp_path):
    monkeypatch.setattr(capture, "SAVED_LIMIT", 100_000)

    def collect(text, glance, secrets=None):
        monkeypatch.setattr(capture, "_GLANCE", glance)
        output = capture.Capture(secrets or Secrets([KEY]), lambda shown: None, lambda: tmp_path / "output")
        for start in range(0, len(text), 9001):
            output.write(text[start : start + 9001])
        return output.close()

    return collect


@pytest.mark.parametrize("ending", ["", "50%\r100%\n"])
def test_the_result_is_as_if_all_had_been_read(collect, ending):
    text = LINES.replace(KEY, "plain") + ending
    assert collect(text, glance=60) == collect(text, glance=0)


def test_the_tail_is_masked(collect):
    assert collect(LINES, glance=60)[-8000:] == Secrets([KEY]).mask(LINES)[-8000:]


def test_the_middle_is_not_searched(collect):
    searched = []

    class Counting(Secrets):
        def spans(self, text):
            searched.append(len(text))
            return super().spans(text)

    collect(LINES * 4, glance=60, secrets=Counting([KEY]))
    assert sum(searched) < len(LINES)


@pytest.mark.parametrize("seed", range(5))
def test_the_rest_of_a_secret_does_not_show_after_a_gap(seed):
    chance = random.Random(seed)
    text = f"{KEY} " * 10_000
    backlog = Backlog(StreamMasker(Secrets([KEY])))
    while text:
        length = chance.randrange(1, 9000)
        backlog.add(text[:length])
        text = text[length:]
    _, shown = backlog.take()
    assert set(shown.split()) == {"[masked-api-key]"}
