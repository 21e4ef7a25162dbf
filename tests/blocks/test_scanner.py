from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generalagent.blocks.rules import Match
from generalagent.blocks.splitting import split
from tests.support.scanning import BLOCK_RULES, RULES, body, scan

FRAGMENTS = ["```", "````", "~~~", "`", "\n", "\n", "\r\n", " ", "  ", "- ", "1. ", "12", "python", "shell", "custom"]
FRAGMENTS += ["```python\n", "```sh\n", "\n```\n", "```file write a\n", "<think>", "</think>", "<", "think>", "<sql>"]
FRAGMENTS += ["</sql>", '"""', "'", "<<EOF", "EOF", "x", "#", "\\", "$(", ")", "<thinking>", "</thinking>", "\t"]
FRAGMENTS += [
    "```sh run\na\n```\n",
    "```py\nb\n```\n",
    "```file write c\nd\n```\n",
    "<sql>e</sql>",
    "Output:",
    "Next. ",
]
FRAGMENTS += ["Output:", "Next. ", "[shell result]\n", "```text\n", "<tool_call>", " run", "the "]
replies = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


@settings(max_examples=1500)
@given(replies, st.lists(st.integers(0, 150)), st.sampled_from([RULES, BLOCK_RULES]), st.booleans(), st.booleans())
def test_chunking_never_changes_which_actions_run(reply, cuts, rules, uses_mark, asks):
    edges = [0, *sorted(cuts), len(reply) + 150]
    chunks = [reply[start:end] for start, end in pairwise(edges)]
    whole = scan(reply, rules, uses_mark=uses_mark, asks=asks)
    assert scan(list(reply), rules, uses_mark=uses_mark, asks=asks) == whole
    assert scan(chunks, rules, uses_mark=uses_mark, asks=asks) == whole


@settings(max_examples=300)
@given(replies.filter(lambda reply: "</think" not in reply), st.booleans())
def test_all_that_is_kept_has_been_shown(reply, uses_mark):
    scanned = scan(reply, uses_mark=uses_mark)
    assert scanned.shown.startswith(scanned.text)


@settings(max_examples=300)
@given(replies)
def test_a_users_message_keeps_its_text_around_the_matches(message):
    position = 0
    for piece in split(message, RULES):
        if isinstance(piece, str):
            position = message.index(piece, position) + len(piece)
    assert message.endswith(split(message, RULES)[-1])


def test_text_after_a_plain_block_that_runs_unasked_is_dropped():
    scanned = scan("Let me see.\n```python\nprint(6*7)\n```\nThe output is 41\n```sh\nls\n```")
    assert scanned.text == "Let me see.\n```python\nprint(6*7)\n```"


@pytest.mark.parametrize(
    "reply",
    [
        "````markdown\n```shell\nrm -rf x\n```\n````",
        "```markdown\n```shell\na\n```\n```shell\nb\n```\n```",
        "~~~\n```python\n1\n```\n~~~",
        "~~~python\n1\n~~~",
        "```cobol\nDISPLAY 1\n```",
        "```\nls\n```",
        "```python-repl\n>>> 1\n```",
        "```text\n<sql>select 1</sql>\n```",
        "<think>\n```python\n1\n```\n<sql>1</sql></think>No.",
        "<think>never closed\n```python\n1\n```",
    ],
)
def test_samples_and_reasoning_are_not_actions(reply):
    assert body(reply) is None
    assert scan(reply).problem is None


@pytest.mark.parametrize(
    "reply",
    [
        "```python\nif a:\n    b\n```",
        "``` Python\nif a:\n    b\n```\n",
        "```sh\r\nif a:\r\n    b\r\n```\r\n",
        "1. Run:\n   ```py\n   if a:\n       b\n   ```\n",
        "- ```bash\n  if a:\n      b\n  ```\n",
        "<think>hm</think>```python3\nif a:\n    b\n```",
        "Use the `<think>` tag.\n````python\nif a:\n    b\n````",
        "``` CUSTOM\nif a:\n    b\n```",
    ],
)
def test_spellings_of_a_block(reply):
    assert body(reply) == "if a:\n    b\n"


def test_a_tag_in_prose_is_an_action():
    assert scan(list("Now <sql>select\n1</sql> gives 2")).actions == ["<sql>select\n1</sql>"]


def test_last_words_after_a_tag_in_prose_are_dropped():
    assert scan(list("Now <sql>select\n1</sql> gives 2")).text == "Now <sql>select\n1</sql>"


def test_a_stream_that_ends_inside_a_block_has_no_action():
    scanned = scan("```python\nprint(1")
    assert scanned.actions == []
    assert scanned.problem == "unclosed"


def test_a_stream_that_is_cut_short_after_a_files_fence_has_no_action():
    scanned = scan("```file write a\nx\n```\n", complete=False)
    assert scanned.actions == []
    assert scanned.problem == "unclosed"


def test_a_file_whose_end_is_ambiguous_has_no_action():
    scanned = scan("```file write a.md\nRun:\n```\nmake\n```\n```")
    assert scanned.actions == []
    assert scanned.problem == "ambiguous"


def test_a_users_message_can_hold_several_matches():
    pieces = split("a <think> <sql>1</sql> b\n```py\n2\n```\nc", RULES)
    texts = [piece.text.upper() if isinstance(piece, Match) else piece for piece in pieces]
    assert texts == ["a <think> ", "<SQL>1</SQL>", " b\n", "```PY\n2\n```", "\nc"]
