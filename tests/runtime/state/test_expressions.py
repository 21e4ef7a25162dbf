"""Sympy's expressions. These run where sympy is installed, or where SYMPY_PYTHON names a Python that has it."""

import importlib.util
import os

import pytest

from tests.runtime.state.test_unsaveable import warnings_from
from tests.support import act, python

SYMPY_PYTHON = os.environ.get("SYMPY_PYTHON")
SYMPY = "import sympy as s\nx = s.Symbol('x', positive=True)\n"
CASES = {
    "sum": "s.Add(1, 2, evaluate=False)",
    "parsed": "s.parse_expr('2*(y + y)/4 + sin(0)**1', evaluate=False)",
    "relation": "s.And(s.Eq(x, x, evaluate=False), s.Max(1, 2, evaluate=False) > x)",
    "in a matrix": "s.ImmutableMatrix([[s.Mul(2, 3, evaluate=False), x]])",
    "calculus": "s.Tuple(s.Integral(s.exp(-x), (x, 0, s.oo)), s.Derivative(x**2, x), s.Sum(x, (x, 1, 3)))",
    "others": "s.Tuple(s.Poly(x**2 + 1), s.Interval(0, 1), s.FiniteSet(1, x), s.IndexedBase('a', real=True)[1])",
}


@pytest.fixture(autouse=True)
def with_sympy(monkeypatch):
    if SYMPY_PYTHON:
        monkeypatch.setenv("PYTHON_CMD", SYMPY_PYTHON)
    elif not importlib.util.find_spec("sympy"):
        pytest.skip("sympy is not installed")


@pytest.mark.parametrize("expression", CASES.values(), ids=CASES)
def test_it_comes_back_as_it_was(agent, reopen, expression):
    act(agent, python(f"{SYMPY}kept = {{{expression}}}"))
    assert act(reopen(agent), python(f"{expression} in kept")) == "True"


def test_it_can_still_be_evaluated(agent, reopen):
    act(agent, python(SYMPY + "e = s.sqrt(x**2, evaluate=False)"))
    assert act(reopen(agent), python("e, e.doit(), e.is_positive")) == "(sqrt(x**2), x, True)"


def test_an_undefined_function_is_still_the_same_one(agent, reopen):
    act(agent, python(SYMPY + "f = s.Function('f'); e = f(x).diff(x) - f(x)"))
    assert act(reopen(agent), python("s.dsolve(e, f(x))")) == "Eq(f(x), C1*exp(x))"


def test_none_of_them_raises_an_alarm(agent):
    assert warnings_from(agent, python(f"{SYMPY}kept = [{', '.join(CASES.values())}]")) == ""
