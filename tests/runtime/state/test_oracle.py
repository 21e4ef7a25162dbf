"""Generated programs behave with restarts, undo and forks as they do straight through in plain Python."""

import pytest

from tests.support.programs.generating import BREAKS, Step, as_source, generate
from tests.support.programs.judging import SAME, SILENT, judge, places


@pytest.mark.parametrize("seed", range(16))
def test_breaks_change_nothing(seed):
    steps = generate(seed)
    verdict = judge(steps)
    if verdict.kind != SAME:
        shrinking = f"python -m benchmarks.exactness --docstrings 0 --programs 1 --seed {seed} --shrink 60"
        pytest.fail(f"judge({as_source(steps)})\nSeed {seed}: {verdict}\nTo shrink it: {shrinking}", pytrace=False)


@pytest.mark.parametrize("kind", BREAKS)
def test_the_oracle_sees_a_difference_after_each_kind_of_break(kind):
    steps = [
        Step("run", ("import os", "first = os.getpid()")),
        Step(kind),
        Step("run", ("same_process = first == os.getpid()",)),
        Step("observe", ("same_process",)),
    ]
    assert judge(steps).kind == SILENT


def test_the_places_in_a_notice_are_read():
    text = "These cannot be saved: a (a generator), b['k'] (no, it is open (a file)), c.d[0] (a socket)."
    assert places(text) == ["a", "b['k']", "c.d[0]"]
