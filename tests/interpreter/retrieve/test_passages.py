from hypothesis import given
from hypothesis import strategies as st

from generalagent.documents import Document
from generalagent.interpreter.retrieve.passages import passages

line_lengths = st.lists(st.integers(0, 900), max_size=12)


def lines_of_distinct_words(lengths):
    return [" ".join(f"w{row}x{n}" for n in range(length)) for row, length in enumerate(lengths)]


def passage_texts(lines):
    return [passage.text for passage in passages(Document("line", enumerate(lines, 1)))]


@given(line_lengths)
def test_passages_are_bounded(lengths):
    for text in passage_texts(lines_of_distinct_words(lengths)):
        assert len(text) <= 2000


@given(line_lengths)
def test_passages_lose_no_word(lengths):
    lines = lines_of_distinct_words(lengths)
    kept = " ".join(passage_texts(lines)).split()
    assert set(" ".join(lines).split()) <= set(kept)
