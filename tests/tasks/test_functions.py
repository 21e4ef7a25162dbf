from pathlib import Path

import pytest

from generalagent.tasks.functions import Catalogue
from generalagent.tasks.python.functions import public_functions
from tests.support.project import task


def catalogue_of(source):
    Path("a.py").write_text(source)
    return Catalogue.read(Path.cwd(), ".py", public_functions)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("a, stream_writer", "a"),
        ("a=1, stream_writer=None", "a=1"),
        ("a, *, stream_writer, b=2", "a, *, b=2"),
    ],
)
def test_the_model_does_not_see_the_writer_parameter(written, shown):
    assert catalogue_of(f"def f({written}): pass").functions["f"].header == f"def f({shown}):\n    ..."


def test_a_writer_parameter_that_is_not_last_is_a_problem():
    problems = catalogue_of("\ndef f(stream_writer, a): pass").problems
    assert problems == ["functions/a.py, line 2: stream_writer must be the last parameter of f."]


def test_defaults_belong_to_the_last_parameters():
    parameters = catalogue_of("def f(a, b=1, /, c=2, *, d, e=3): pass").functions["f"].signature.parameters
    assert [name for name, each in parameters.items() if each.default is each.empty] == ["a", "d"]


class TestABrokenFile:
    @pytest.fixture(autouse=True)
    def broken(self, shop):
        Path("functions/barn.py").write_text("\ndef broken(:")

    @pytest.mark.parametrize("words", ["functions", "compile --all", "run low_stock", "migrate --dry"])
    def test_is_named_before_the_model_is_asked(self, server, words):
        done = task(*words.split(), code=1)
        assert "functions/barn.py, line 2" in done.stderr
        assert server.requests == []

    def test_spares_the_tasks_that_do_not_need_it(self, server):
        assert task("run", "revenue", "2026-09").stdout.startswith("{")
        assert server.requests == []
