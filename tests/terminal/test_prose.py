import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generalagent.terminal.page import Page
from generalagent.terminal.prose import Prose


def rendered(chunks):
    out = io.StringIO()
    page = Page(out)
    prose = Prose(page)
    for chunk in chunks:
        prose.feed(chunk)
    prose.finish()
    page.flush()
    return out.getvalue()


each_sample = pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("## A **very bold** `a * b` *word*", "A very bold a * b word\n"),
        ("2*3*4, 2 ** 3, a[0](x) and __init__", "2*3*4, 2 ** 3, a[0](x) and __init__\n"),
        (
            "- one\n  - two\n\n\n10. [the docs](https://example.org)",
            "• one\n  • two\n\n10. the docs (https://example.org)\n",
        ),
        ("- " + "word " * 17, "• " + "word " * 14 + "word\n  word word\n"),
        ("| a | b |\n|---|--:|\n| [red]x | 10 |", "a         b\n───────────\n[red]x   10\n"),
        ("rm **/*.tmp in src/**/old, **kwargs or a/**/*.py", "rm **/*.tmp in src/**/old, **kwargs or a/**/*.py\n"),
        ("-5 degrees\n42", "-5 degrees\n42\n"),
    ],
)


@each_sample
def test_markdown_that_comes_whole(markdown, shown):
    assert rendered([markdown]) == shown


@each_sample
def test_markdown_that_comes_a_character_at_a_time(markdown, shown):
    assert rendered(list(markdown)) == shown


@given(st.text("ab*`[]()|#- \n\x1b漢", max_size=80))
def test_no_escape_gets_through(text):
    assert "\x1b" not in rendered(list(text))


@given(st.text("ab*`[]()#- \n\x1b漢", max_size=80))
def test_outside_tables_no_word_is_lost(text):
    assert rendered(list(text)).count("a") == text.count("a")
