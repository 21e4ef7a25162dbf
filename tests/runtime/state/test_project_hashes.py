"""Sets and dicts whose members' hash reads the data of one of the project's modules."""

import pytest

from tests.support import act, python

WORDS = """import functools, random
FOLD = True
OPTIONS = {'salt': 0}
DRAWN = random.random()
KNOWN = set()
class Policy:
    def __init__(self, salt): self.salt = salt
POLICY = Policy(0)
@functools.lru_cache
def get_policy(): return Policy(0)

class Word:
    def __init__(self, text): self.text = text
    def key(self): return self.text.lower() if FOLD else self.text
    def __eq__(self, other): return self.key() == other.key()
    def __hash__(self): return hash((self.key(), OPTIONS['salt'], DRAWN, POLICY.salt, get_policy().salt))
"""
CASES = {
    "set": ("words.FOLD = False; seen = {Word('A')}", "Word('A') in seen"),
    "members that the import would find equal": ("words.FOLD = False; seen = {Word('A'), Word('a')}", "len(seen) == 2"),
    "frozen set": ("words.OPTIONS['salt'] = 1; seen = frozenset([Word('A')])", "Word('A') in seen"),
    "dict": ("words.POLICY = words.Policy(1); seen = {Word('A'): 1}", "Word('A') in seen"),
    "cached result": ("words.get_policy().salt = 1; seen = {Word('A')}", "Word('A') in seen"),
    "the module's own set": ("words.OPTIONS['salt'] = 1; words.KNOWN.add(Word('A'))", "Word('A') in words.KNOWN"),
    "set put on the module": ("words.seen = {Word('a')}", "Word('a') in words.seen"),
    "set beside a constant": ("words.OPTIONS['salt'] = 1; words.seen = {Word('A')}", "Word('A') in words.seen"),
    "set beside an object": ("words.POLICY = words.Policy(1); words.seen = {Word('A')}", "Word('A') in words.seen"),
    "set on another module": (
        "import other; words.FOLD = False; words.KNOWN.add(Word('B')); other.seen = {Word('A')}",
        "Word('A') in other.seen",
    ),
}


@pytest.fixture(autouse=True)
def modules(project):
    (project / "words.py").write_text(WORDS)
    (project / "other.py").write_text("")


@pytest.mark.parametrize(("change", "check"), CASES.values(), ids=CASES)
def test_members_are_found(agent, reopen, change, check):
    act(agent, python(f"import other, words; from words import Word\n{change}"))
    agent = reopen(agent)
    act(agent, python("words"))
    assert act(reopen(agent), python(check)) == "True"


def test_changes_that_fail_to_load_are_not_half_applied(agent, reopen, project):
    (project / "needed").touch()
    fragile = "import os, words\nclass A:\n def __reduce__(s): return os.stat, ('needed',)\n"
    act(agent, python(fragile + "words.FOLD = False; words.parts = [words.Word('A'), A()]"))
    (project / "needed").unlink()
    assert act(reopen(agent), python("words.FOLD")) == "True"
