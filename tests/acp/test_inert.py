import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from generalagent.acp.inert import InertStream, inert
from generalagent.acp.tool_calls import ToolCall
from generalagent.interpreter.outline import Outline

PIECES = [
    *["![a](//h/p)", "![a]", "[a]: //h/p", "<img src=//h/p>", "<div>", "<!--", "-->", "[a](", ")", "!", "[", "<"],
    *["`", "``", "```", "~~~", "\\", "\n", "\n\n", "\r", " ", "    ", "- ", "> ", "|", "\n|-|-|\n", "word"],
    *["<br>", "<br>\n"],
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def streamed(text, size):
    stream = InertStream()
    return "".join(stream.feed(text[start : start + size]) for start in range(0, len(text), size)) + stream.finish()


@pytest.mark.parametrize(
    "text",
    [
        "Done!",
        "Use `vec![1]` and `<img src=x>`.",
        "```html\n<img src=x>\n\n![a](b)\n\n<p>\n```\n\nSo!",
        "1 < 2, one<br>two, <https://example.com>, [a link](https://example.com)",
        "| a | b |\n|-|-|\n| 1<br>2 | 3 <br><br> 4 |",
        "\\<b> is escaped already",
    ],
)
def test_code_and_plain_text_are_unchanged(text):
    assert streamed(text, 1) == text


def test_a_picture_after_a_block_of_code_is_escaped():
    assert streamed("```\n<a>\n\n<b>\n```\n\n![c](d)", 3) == "```\n<a>\n\n<b>\n```\n\n\\![c](d)"


def test_plain_text_does_not_wait():
    assert InertStream().feed("Yes! 1 < 2") == "Yes! 1 < 2"


@settings(max_examples=300)
@given(texts, st.integers(1, 9))
@example("<br>\n<img src=//h/p>", 1)
@example("> 1. <br>\n>    \\<img src=//h/p>", 1)
@example("`![a](//h/p)\n<div>`", 1)
def test_nothing_is_fetched_however_the_text_is_cut(text, size):
    for sent in (streamed(text, size), inert(text)):
        page = MarkdownIt("commonmark").enable("table").render(sent)
        assert "<img" not in page
        assert sent.replace("\\", "") == text.replace("\\", "")


@pytest.mark.parametrize("picture", ["![a](//h/p)", "<img src=//h/p>"])
def test_a_title_fetches_nothing_and_reads_the_same(picture):
    title = ToolCall("1", "delegate", "", Outline(kind="think", title=picture)).announcement().title
    assert "<img" not in MarkdownIt("commonmark").render(title)
    assert title.replace("\N{WORD JOINER}", "") == picture
