"""Which blocks of a reply are actions, and where it ends."""

import pytest

from tests.support import python, shell
from tests.support.scanning import scan

PLAIN = "```bash\ngit push origin --delete old\n```"
CAVEAT = "\nThis cannot be undone."


def test_a_plain_block_is_an_example_from_a_model_that_uses_the_mark():
    scanned = scan(PLAIN + CAVEAT, uses_mark=True)
    assert scanned.actions == []
    assert scanned.text == PLAIN + CAVEAT


def test_an_example_that_is_never_closed_is_no_problem():
    assert scan("```bash\nls", uses_mark=True).problem is None


def test_the_whole_reply_is_shown_before_a_question_about_a_plain_block():
    scanned = scan(PLAIN + CAVEAT + "\nOutput:\n```\ngone\n```", asks=True)
    assert scanned.actions == [PLAIN]
    assert scanned.shown.endswith("undone.\nOutput:\n```\ngone\n```")


def test_of_plain_blocks_only_the_first_is_an_action():
    assert scan(f"{PLAIN}\n```py\n1\n```", asks=True).actions == [PLAIN]


@pytest.mark.parametrize("reply", [f"{PLAIN}\n{shell('ls')}", f"{shell('ls')}\n{PLAIN}"])
def test_a_marked_block_makes_a_plain_one_of_the_same_reply_an_example(reply):
    assert scan(reply, asks=True).bodies == ["ls"]


@pytest.mark.parametrize(
    "between",
    ["", "\n", "Now the tests:\n", "Then I check that the output is sorted.\n", "2. Next\n", "~~~js\nlet a\n~~~\n"],
)
def test_prose_between_actions_is_kept(between):
    reply = f"{shell('a')}\n{between}{python('b')}"
    scanned = scan(reply)
    assert scanned.bodies == ["a", "b"]
    assert scanned.text == reply


@pytest.mark.parametrize(
    "invention",
    [
        "[shell result]\n41",
        "Output:\n41",
        "**Result:** 41",
        "### Output\n41",
        "Observation: 41",
        "The output is 41.",
        "It printed 41, so:",
        "41",
        "输出：41",
        "<tool_response>41</tool_response>",
        "```\n41\n```",
        "Good.\n```output\n41\n```",
        '```json\n{"n": 41}\n```',
    ],
)
def test_an_imitated_result_ends_the_reply(invention):
    scanned = scan(f"{shell('a')}\n{invention}\n{shell('b')}")
    assert scanned.bodies == ["a"]
    assert scanned.shown == shell("a")


def test_a_caveat_after_a_marked_block_is_shown():
    assert scan(shell("rm x") + CAVEAT).shown == shell("rm x") + CAVEAT


def test_the_history_ends_at_the_last_action():
    assert scan(shell("make") + "\nAll is well now.").text == shell("make")


def test_several_files_are_written_by_one_reply():
    assert scan("```file write a\n1\n```\nAnd:\n```file write b\n2\n```\n").bodies == ["1", "2"]


def test_several_tags_in_one_line_are_all_actions():
    assert scan("<sql>1</sql> and <sql>2</sql>").actions == ["<sql>1</sql>", "<sql>2</sql>"]


def test_the_actions_before_an_unfinished_block_stay():
    scanned = scan(f"{shell('a')}\n```shell run\nb")
    assert scanned.bodies == ["a"]
    assert scanned.problem == "unclosed"


@pytest.mark.parametrize("draft", [shell("draft"), "```shell\ndraft\n```", "```file write a\ndraft\n```"])
@pytest.mark.parametrize("end", ["\n</think>\n", "</think>\n", "</think>", "\nOutput: 1\nNo, that is wrong.</think>"])
def test_only_what_follows_a_lone_end_of_reasoning_counts(draft, end):
    scanned = scan(f"Let me try:\n{draft}{end}{shell('real')}")
    assert scanned.bodies == ["real"]
    assert "draft" not in scanned.text


def test_a_draft_with_only_an_answer_after_it_does_not_run():
    scanned = scan("```file write a\ndraft\n```\n</think>\nNo need.")
    assert scanned.actions == []
    assert scanned.text == "\nNo need."


@pytest.mark.parametrize("mention", ["It strips the </think> tag.", "Mind `</think>`.", shell("echo </think>")])
def test_a_mention_of_the_tag_drops_nothing(mention):
    assert scan(f"{shell('a')}\n{mention}").bodies[0] == "a"


def test_a_model_that_writes_both_sides_is_not_read_for_ever():
    scanned = scan(shell("a") + "\n[shell result]\n" + "more\n" * 1000 + "</think>")
    assert scanned.bodies == ["a"]


@pytest.mark.parametrize(
    "reply",
    [
        '<tool_call>\n{"name": "shell"}\n</tool_call>',
        'Let me look <tool_call>{"name": "shell"}</tool_call>',
        "Sure.\n<function=shell>ls</function>",
        '[TOOL_CALLS][{"name": "shell"}]',
    ],
)
def test_a_call_written_as_text_is_a_problem(reply):
    assert scan(reply).problem == "call_as_text"


def test_a_marked_fence_within_a_line_is_a_problem():
    assert scan("Let me look.```shell run\nls\n```").problem == "fence_within_a_line"


@pytest.mark.parametrize("reply", ["Write ` ```shell run ` to act.\n", "Open it with ```shell run and a line end.\n"])
def test_a_fence_that_is_only_spoken_of_is_none(reply):
    assert scan(reply).problem is None


@pytest.mark.parametrize("reply", ["Qwen writes `<tool_call>` first.", "```xml\n<tool_call>{}</tool_call>\n```"])
def test_a_call_that_is_only_quoted_is_none(reply):
    assert scan(reply).problem is None


@pytest.mark.parametrize("info", ["javascript run", "console run timeout=9"])
def test_a_marked_block_in_an_unknown_language_ends_the_reply(info):
    reply = f"{shell('a')}\n```{info}\nx\n```\n{shell('b')}"
    scanned = scan(reply)
    assert scanned.problem == "unknown_language"
    assert scanned.bodies == ["a"]
    assert scan(list(reply)) == scanned


@pytest.mark.parametrize("reply", ["~~~js run\nx\n~~~", "```npm run build\n```", "```js run\nx\n```\nNo.</think>Hi."])
def test_what_only_looks_like_one_is_no_problem(reply):
    assert scan(reply).problem is None
