from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generalagent.blocks.fences import Block, template_for
from generalagent.blocks.scanner import Match, Rule, Scanner, split
from generalagent.events import Text

BLOCKS = [
    Rule(template_for("python|py|python3")),
    Rule(template_for("shell|sh|bash")),
    Rule(template_for("file [^\n]+")),
]
RULES = [*BLOCKS, Rule(r"<sql>(.*?)</sql>"), Rule(r"```custom\n(.*?)\n```")]


def scan(chunks, rules=RULES, complete=True):
    events = []
    scanner = Scanner(rules, events.append)
    for chunk in [chunks] if isinstance(chunks, str) else chunks:
        scanner.feed(chunk)
    scanner.finish(complete)
    assert "".join(event.text for event in events if isinstance(event, Text)) == scanner.text
    thought = "".join(event.text for event in events if not isinstance(event, Text))
    return scanner.match, scanner.problem, scanner.text, thought


def body(reply):
    whole = scan(reply)
    assert scan(list(reply)) == whole
    return Block.parse(whole[0].text).body if whole[0] else None


FRAGMENTS = ["```", "````", "~~~", "`", "\n", "\n", "\r\n", " ", "  ", "- ", "1. ", "12", "python", "shell", "custom"]
FRAGMENTS += ["```python\n", "```sh\n", "\n```\n", "```file write a\n", "<think>", "</think>", "<", "think>", "<sql>"]
FRAGMENTS += ["</sql>", '"""', "'", "<<EOF", "EOF", "x", "#", "\\", "$(", ")", "<thinking>", "</thinking>", "\t"]
replies = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


@settings(max_examples=1500)
@given(replies, st.lists(st.integers(0, 150)), st.sampled_from([RULES, BLOCKS]))
def test_chunking_never_changes_what_is_found(reply, cuts, rules):
    edges = [0, *sorted(cuts), len(reply) + 150]
    whole = scan(reply, rules)
    assert scan(list(reply), rules) == whole
    assert scan([reply[a:b] for a, b in pairwise(edges)], rules) == whole


@given(st.text(alphabet="`~ \nab'\"<", max_size=60))
def test_any_content_survives_a_round_trip_through_a_long_enough_fence(content):
    block = Block("file write a", content + "\n")
    assert body(f"````{'`' * 60}file write a\n{block.body}````{'`' * 60}") == block.body
    assert Block.parse(str(block)) == block


def test_text_after_the_first_block_is_dropped():
    _, _, text, _ = scan("Let me see.\n```python\nprint(6*7)\n```\nThe output is 41\n```sh\nls\n```")
    assert text == "Let me see.\n```python\nprint(6*7)\n```"


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        ("python", 'text = """\n```\ninside\n```\n"""\nprint(text)\n'),
        ("python", "a = '\"\"\"'  # it's '''\nb = r'''\\'''\n```\n'''\n"),
        ("shell", "cat <<'EOF' > a.md\n```python\nit's\n```\nEOF\necho done\n"),
        ("shell", "true && cat <<-A <<B\n\t```\n\tA\n```\nB\n"),
        ("shell", "git commit -m \"$(cat <<'EOF'\nit's\n```\nEOF\n)\"\n"),
        ("shell", "echo '\n```\n' # it's\necho $((1<<2)) $((3 << (1+1))) ${#x} $# <<< a\n"),
        ("shell", "case $x in\n a) echo \\' ;;\nesac\n"),
        ("file write a.md", "# Title\n```python\nx\n```\ntext\n"),
        ("file edit a.md", "<<<<<<< SEARCH\n```\n=======\n```\nb\n>>>>>>> REPLACE\n"),
    ],
)
def test_a_quoted_fence_does_not_end_the_block(tag, code):
    assert body(f"```{tag}\n{code}```\nMade-up output.") == code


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
    assert scan(reply)[1] is None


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


def test_a_tag_in_prose_ends_the_reply():
    match, _, text, _ = scan(list("Now <sql>select\n1</sql> gives 2"))
    assert (match.text, text) == ("<sql>select\n1</sql>", "Now <sql>select\n1</sql>")


def test_a_stream_that_ends_inside_a_block_has_no_action():
    assert scan("```python\nprint(1")[:2] == (None, "unclosed")
    assert scan("```file write a\nx\n```\n", complete=False)[:2] == (None, "unclosed")


def test_a_file_whose_end_is_ambiguous_has_no_action():
    assert scan("```file write a.md\nRun:\n```\nmake\n```\n```")[:2] == (None, "ambiguous")


def test_a_users_message_can_hold_several_matches():
    pieces = split("a <think> <sql>1</sql> b\n```py\n2\n```\nc", RULES)
    texts = [piece.text.upper() if isinstance(piece, Match) else piece for piece in pieces]
    assert texts == ["a <think> ", "<SQL>1</SQL>", " b\n", "```PY\n2\n```", "\nc"]
