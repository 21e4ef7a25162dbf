"""Torch tensors. These run where torch is installed, or where TORCH_PYTHON names a Python that has it."""

import importlib.util
import os

import pytest

from tests.runtime.state.test_unsaveable import warnings_from
from tests.support import act, python

TORCH_PYTHON = os.environ.get("TORCH_PYTHON")
TORCH = "import numpy, torch\n"
LOSS = "w = torch.ones(2, requires_grad=True); loss = (w * w).sum()\n"
CASES = {
    "view": ("a = torch.zeros(200, 200); b = a.T[1:]", "a += 1\nb.min() == 1"),
    "array of a tensor": ("a = torch.zeros(4); b = a[1:].numpy()", "a[1] = 1\nb[0] == 1"),
    "tensor of an array": ("a = numpy.zeros(4); b = torch.from_numpy(a[1:])", "a[1] = 1\nb[0] == 1"),
    "gradient": (LOSS + "loss.backward()", "w.grad.tolist() == [2, 2]"),
}


@pytest.fixture(autouse=True)
def with_torch(monkeypatch):
    if TORCH_PYTHON:
        monkeypatch.setenv("PYTHON_CMD", TORCH_PYTHON)
    elif not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")


@pytest.mark.parametrize(("before", "check"), CASES.values(), ids=CASES)
def test_it_comes_back_as_it_was(agent, reopen, before, check):
    act(agent, python(TORCH + before))
    agent = reopen(agent)
    act(agent, python("globals() and None"))  # so that what was loaded is saved again
    assert act(reopen(agent), python(check + " or None")) in ("True", "np.True_", "tensor(True)")


def test_a_graph_that_waits_for_backward_is_named(agent):
    assert "loss (its values are kept, but not the autograd graph" in warnings_from(agent, python(TORCH + LOSS))


def test_a_graph_that_is_used_up_is_not(agent):
    assert warnings_from(agent, python(TORCH + LOSS + "loss.backward()")) == ""
