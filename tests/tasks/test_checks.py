import pytest

from generalagent.tasks.project import Project
from generalagent.tasks.python import checks


def faults(shop, source, once=False):
    return checks.faults(source, Project(shop).catalogue().whole(), {"yaml"}, once)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def run(:", "Line 1"),
        ("def run():\n    break", "outside loop"),
        ("def other(): ...", "named run"),
        ("def run(a): ...", "a type"),
        ("def run(a: object): ...", "must be made of"),
        ("def run():\n    return [nothing(x) for x in []]", "nothing is not defined"),
        ("def run():\n    return stock_levels(1)", "wrong arguments"),
        ("import numpy\ndef run(): ...", "numpy is neither"),
        ("from libs import tables\ndef run(): ...", "libs.tables is neither"),
        ("def run():\n    from urllib import request", "reaches outside"),
        ("from json import *\ndef run(): ...", "one by one"),
        ("def load_orders(): return []\ndef run(): ...", "do not define"),
        ("def run(): ...\nrun()", "top level"),
    ],
)
def test_a_fault_is_named_once(shop, source, words):
    [fault] = faults(shop, source)
    assert words in fault


@pytest.mark.parametrize(
    "source",
    [
        "import json, yaml\nN = 1\ndef run(a: 'list[int] | None'):\n    return [N + x for x in a], DATA_FILES",
        "def run():\n    return stock_levels(*[], **{})",
        "def run():\n    load_orders = len\n    return load_orders('abc')",
    ],
)
def test_sound_code_has_no_faults(shop, source):
    assert faults(shop, source) == []


def test_code_that_runs_once_may_need_no_arguments(shop):
    assert faults(shop, "def run(a: int): ...", once=True) == ["run is called with no arguments, so it must need none."]
